// How people see the rows that scripts get as JSON.
#pragma once

#include "bastionctl/output.h"

extern const struct table_layout workloads_table, objects_table;

void print_status(const cJSON *status);
void print_mark(const cJSON *mark);
// What `apply` or `delete` did.
void print_changes(const cJSON *report);
void print_reload(const cJSON *report);
void print_check(const cJSON *report);
void print_explanation(const cJSON *explanation);
