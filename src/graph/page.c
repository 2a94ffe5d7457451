#include "graph/page.h"

const char graph_page_html[] = {
#embed "page/page.html" suffix(, 0)
};

const char graph_page_style[] = {
#embed "page/page.css" suffix(, 0)
};

// clang-format off
const char graph_page_script[] = {
#embed "page/model.js" suffix(,)
#embed "page/layout.js" suffix(,)
#embed "page/routes.js" suffix(,)
#embed "page/elements.js" suffix(,)
#embed "page/drawing.js" suffix(,)
#embed "page/viewport.js" suffix(,)
#embed "page/details.js" suffix(,)
#embed "page/keyboard.js" suffix(,)
#embed "page/main.js" suffix(, 0)
};
// clang-format on
