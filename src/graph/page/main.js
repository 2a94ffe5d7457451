// Holds what the reader has selected, sought and hidden, and shows the graph accordingly.
/* global KINDS, readGraph, counted, matches, byId, html, sample, makeDrawing, drawable,
   makeViewport, overviewPanel, matchesPanel, nodePanel, edgePanel, followKeys, ZOOM_STEP */

const graph = readGraph(byId('data').textContent);
const hiddenKinds = new Set();
let selected = null;

const view = makeViewport();
const drawing = makeDrawing(graph, {select, zoomTo: box => view.fit([box])});

const isEdge = item => 'ports' in item;
const isShown = edge => !hiddenKinds.has(edge.kind);
const endsOf = edge => [edge.from, edge.to];
const fit = () => view.fit(drawing.boxes);

// Null without a search.
function found() {
  const query = byId('search').value.trim();
  return query ? graph.nodes.filter(node => matches(node, query)) : null;
}

// What stands out, and what the panel says.
function subject(shown) {
  if (selected && isEdge(selected)) {
    return {chosen: [selected], edges: [selected], panel: edgePanel(selected, visit)};
  }
  if (selected) {
    const edges = selected.edges.filter(isShown);
    return {chosen: [selected], edges, panel: nodePanel(selected, edges, visit)};
  }
  const nodes = found();
  const panel = nodes ? matchesPanel(nodes, visit) : overviewPanel(graph, shown, visit);
  return {chosen: nodes, edges: [], panel};
}

function noticeFor(shown) {
  if (!graph.nodes.length) return 'There are no workloads and no flows to draw.';
  const hidden = shown.length - drawable(shown).length;
  return hidden ? `${counted(hidden, 'edge')} not drawn. Select a workload to see its own.` : '';
}

function render() {
  const shown = graph.edges.filter(isShown), {chosen, edges, panel} = subject(shown);
  drawing.show(shown, {
    isNarrowed: Boolean(chosen),
    chosen: new Set(chosen),
    near: new Set([...chosen ?? [], ...edges.flatMap(endsOf)]),
    edges: new Set(edges),
  });
  byId('details').replaceChildren(...panel);
  byId('details').scrollTop = 0;
  byId('notice').textContent = noticeFor(shown);
}

function select(item) {
  selected = item;
  render();
}

// Selects something that may be out of sight.
function visit(item) {
  select(item);
  view.reveal((isEdge(item) ? endsOf(item) : [item]).map(node => node.box));
  (isEdge(item) ? byId('details') : item.element).focus();
}

function visitFirstMatch() {
  const nodes = found() ?? [], query = byId('search').value.trim();
  if (nodes.length) visit(nodes.find(node => [node.name, node.title].includes(query)) ?? nodes[0]);
}

function clear() {
  byId('search').value = '';
  select(null);
}

function legendButton(kind) {
  const count = graph.edges.filter(edge => edge.kind === kind).length;
  const click = ({currentTarget}) => {
    if (!hiddenKinds.delete(kind)) hiddenKinds.add(kind);
    currentTarget.setAttribute('aria-pressed', !hiddenKinds.has(kind));
    select(selected && isEdge(selected) && !isShown(selected) ? null : selected);
  };
  return html('button', {class: kind, title: KINDS[kind].meaning, 'aria-pressed': true, click},
    sample(kind), kind, html('b', {}, count.toLocaleString('en')));
}

byId('legend').append(...Object.keys(KINDS).map(legendButton));
byId('search').addEventListener('input', () => select(null));
byId('picture').addEventListener('click', ({target}) => {
  if (!target.closest('.node, .edge, .label, .title')) select(null);
});
byId('zoom-in').addEventListener('click', () => view.zoom(ZOOM_STEP));
byId('zoom-out').addEventListener('click', () => view.zoom(1 / ZOOM_STEP));
byId('zoom-fit').addEventListener('click', fit);
window.addEventListener('resize', fit);
followKeys(graph.nodes, view, {select, clear, fit, visitFirstMatch});
render();
fit();
