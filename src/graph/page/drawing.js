// Draws the groups, nodes and edges.
/* global KINDS, portsText, layOut, TITLE_HEIGHT, makeRouter, byId, svg */
/* exported makeDrawing, drawable */

// More than this is a blur, and makes panning slow. The rest appear when their node is selected.
const MOST_DRAWN_EDGES = 1500;
const TEXT_MARGIN = 8;
const LARGEST_TITLE = '600 26px';

const isFine = edge => edge.kind === 'legitimate';

// Of too many, only those that need attention: a part of the others would give a false picture.
function drawable(edges) {
  if (edges.length <= MOST_DRAWN_EDGES) return edges;
  return edges.filter(edge => !isFine(edge)).slice(0, MOST_DRAWN_EDGES);
}

const ruler = document.createElement('canvas').getContext('2d');

function textWidth(text, size = '14px') {
  ruler.font = `${size} system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

// Cuts the middle out, since alike names tend to differ at their ends.
function shortened(text, width, size) {
  const letters = [...text];
  let result = text;
  for (let kept = Math.min(letters.length >> 1, 40); kept && textWidth(result, size) > width;) {
    result = `${letters.slice(0, kept).join('')}\u2026${letters.slice(-kept).join('')}`;
    kept--;
  }
  return result;
}

function centredText(box, text) {
  return svg('text', {x: box.x + box.width / 2, y: box.y + box.height / 2}, text);
}

function pathOf(curves) {
  const pair = ({x, y}) => `${x.toFixed(1)},${y.toFixed(1)}`;
  return `M${pair(curves[0][0])}${curves.map(c => ` C${c.slice(1).map(pair).join(' ')}`).join('')}`;
}

function drawGroup(group, isCrowded, actions) {
  const {box} = group, outside = group.isOutside ? ' outside' : '';
  const size = isCrowded && !outside ? LARGEST_TITLE : '600 14px';
  const click = () => actions.zoomTo(box);
  byId('groups').append(svg('rect', {class: `group${outside}`, rx: 12, ...box}));
  byId('titles').append(
    svg('text', {class: `title${outside}`, x: box.x + 16, y: box.y + TITLE_HEIGHT / 2, click},
      shortened(group.name, box.width - 2 * TEXT_MARGIN, size), svg('title', {}, group.name)));
}

function drawNode(node, actions) {
  node.element = svg('g',
    {
      class: `node ${node.kind}`,
      role: 'button',
      tabindex: -1,
      'aria-label': node.title,
      click: () => actions.select(node),
    },
    svg('title', {}, node.title),
    svg('rect', {rx: node.isWorkload ? 6 : node.box.height / 2, ...node.box}),
    centredText(node.box, shortened(node.name, node.box.width - 2 * TEXT_MARGIN)));
  byId('nodes').append(node.element);
}

function drawEdge(edge, router, actions) {
  edge.curves = router.route(edge);
  const d = pathOf(edge.curves), across = edge.from.group === edge.to.group ? '' : ' across';
  const stroke = svg('path', {class: 'stroke', d});
  // Counted from the end, the dashes of edges that merge coincide, and so remain dashes.
  if (edge.kind !== 'legitimate') {
    stroke.setAttribute('stroke-dashoffset', -stroke.getTotalLength());
  }
  return svg('g', {class: `edge ${edge.kind}${across}`, click: () => actions.select(edge)},
    svg('title', {}, `${edge.from.title} \u2192 ${edge.to.title}: ${edge.kind}`),
    svg('path', {class: 'reach', d}),
    stroke);
}

// Empty if there is no room for it.
function drawLabel(edge, router, actions) {
  const text = KINDS[edge.kind].sign + portsText(edge, 1).replace('TCP/', '');
  const box = router.placeLabel(edge.curves, textWidth(text, '11px') + TEXT_MARGIN);
  return svg('g', {class: `label ${edge.kind}`, click: () => actions.select(edge)},
    box && svg('rect', {rx: 4, ...box}),
    box && centredText(box, text));
}

function makeDrawing(graph, actions) {
  const layout = layOut(graph, textWidth), router = makeRouter(graph, layout);
  const lineOf = edge => edge.element ??= drawEdge(edge, router, actions);
  const labelOf = edge => edge.label ??= drawLabel(edge, router, actions);
  byId('picture').classList.toggle('crowded', layout.isCrowded);
  for (const group of layout.groups) drawGroup(group, layout.isCrowded, actions);
  for (const node of graph.nodes) drawNode(node, actions);

  // What needs attention has the first claim to a lane and a label, and lies on top.
  function fillLayer(id, edges, labelsAll) {
    const drawn = edges.toSorted((a, b) => isFine(a) - isFine(b));
    const labelled = drawn.filter(edge => labelsAll || !isFine(edge));
    byId(id).replaceChildren(...drawn.map(lineOf).reverse(), ...labelled.map(labelOf));
  }

  // `focus` has the sets `chosen`, `near` and `edges`. If it `isNarrowed`, all else fades.
  function show(edges, focus) {
    fillLayer('edges', drawable(edges).filter(edge => !focus.edges.has(edge)), !layout.isCrowded);
    fillLayer('chosen-edges', edges.filter(edge => focus.edges.has(edge)), true);
    byId('picture').classList.toggle('narrowed', focus.isNarrowed);
    for (const item of [...graph.nodes, ...edges].filter(each => each.element)) {
      item.element.classList.toggle('chosen', focus.chosen.has(item));
      item.element.classList.toggle('near', focus.near.has(item));
    }
  }

  return {show, boxes: layout.groups.map(group => group.box)};
}
