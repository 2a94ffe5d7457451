// The files of page/, which cmake/embed.cmake turns into strings.
#pragma once

extern const char graph_page_html[], graph_page_style[], graph_page_script[];
