#include "bastionctl/help.h"

#include <stdio.h>

static void print_options(const char *heading, unsigned options)
{
    if (options)
        printf("\n%s:\n", heading);
    for (int id = 0; id < OPTION_COUNT; id++) {
        if (!(options & OPTION_BIT(id)))
            continue;
        const struct option_spec *spec = &option_specs[id];
        const char letter[] = {'-', spec->letter, ',', '\0'};
        AUTO_FREE char *form = xasprintf("%3s --%s %s", spec->letter ? letter : "", spec->name,
                                         spec->value ? spec->value : "");
        printf("  %-35s %s\n", form, spec->help);
    }
}

static void print_global_options(void)
{
    print_options("Global options, before or after the verb", ~0U << FIRST_GLOBAL_OPTION);
}

static void print_example(const struct example *example)
{
    printf("  bastionctl %-36s # %s\n", example->words, example->purpose);
}

static void print_overview(void)
{
    printf("Usage: bastionctl [OPTION...] VERB [ARGUMENT...]\n\n"
           "Controls bastiond, which enforces network policy between containers.\n\nVerbs:\n");
    for (const struct verb *verb = verbs; verb->name; verb++)
        printf("  %-12s %s\n", verb->name, verb->summary);
    print_global_options();
    printf("\nExamples:\n");
    for (const struct verb *verb = verbs; verb->name; verb++)
        print_example(&verb->examples[0]);
    printf("\nExit status: 0 done or yes; 1 no, or unhealthy; 2 bad usage or input; 3 no daemon.\n"
           "'bastionctl VERB --help' says more about a verb.\n");
}

static void print_synopsis(FILE *stream, const struct verb *verb)
{
    fprintf(stream, "Usage: bastionctl %s%s%s\n", verb->name, *verb->synopsis ? " " : "",
            verb->synopsis);
}

static void print_verb_help(const struct verb *verb)
{
    print_synopsis(stdout, verb);
    printf("\n%s.\n", verb->summary);
    if (verb->details)
        printf("%s\n", verb->details);
    print_options("Options", verb->options);
    print_global_options();
    printf("\nExamples:\n");
    for (size_t i = 0; i < ARRAY_SIZE(verb->examples) && verb->examples[i].words; i++)
        print_example(&verb->examples[i]);
}

void print_help(const struct verb *verb)
{
    if (verb)
        print_verb_help(verb);
    else
        print_overview();
}

void print_usage_hint(const struct verb *verb)
{
    if (verb)
        print_synopsis(stderr, verb);
    else
        fputs("'bastionctl --help' lists the verbs and options.\n", stderr);
}
