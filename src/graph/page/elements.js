// Makes elements. Text enters the page only here, as text nodes, so none of it can be markup.
/* exported byId, html, svg, sample */

function byId(id) {
  return document.getElementById(id);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

function html(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS(byId('picture').namespaceURI, tag), attributes, children);
}

// A short edge of that kind.
function sample(kind) {
  return svg('svg', {class: `sample ${kind}`, 'aria-hidden': true},
    svg('path', {class: 'stroke', d: 'M2,7 H28'}));
}
