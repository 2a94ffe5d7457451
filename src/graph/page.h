// The files of page/, as strings.
#pragma once

extern const char graph_page_html[], graph_page_style[], graph_page_script[];
