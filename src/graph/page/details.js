// Fills the panel at the side: an overview, the matches of a search, a node or an edge.
/* global KINDS, counted, portsText, html, sample */
/* exported overviewPanel, matchesPanel, nodePanel, edgePanel */

const MOST_LISTED = 200;
const KEYS = [
  ['/', 'search'],
  ['arrows', 'go to a workload'],
  ['Shift+arrows', 'pan'],
  ['Enter', 'select'],
  ['Esc', 'clear'],
  ['+ - 0', 'zoom in, out, or to fit'],
];

// `describe` gives the children of one item. `unlisted` counts those that the daemon left out.
function section(heading, items, describe, unlisted = 0) {
  if (!items.length) return [];
  const rest = Math.max(items.length - MOST_LISTED, 0) + unlisted;
  const rows = items.slice(0, MOST_LISTED).map(item => html('li', {}, ...describe(item)));
  if (rest) rows.push(html('li', {class: 'quiet'}, `and ${rest.toLocaleString('en')} more`));
  return [html('h3', {}, heading), html('ul', {}, ...rows)];
}

const quiet = text => html('p', {class: 'quiet'}, text);
const code = text => [html('code', {}, text)];

function nodeLink(node, visit) {
  return [html('button', {click: () => visit(node)}, node.title)];
}

function edgeLink(edge, text, visit) {
  return [html('button', {click: () => visit(edge)}, sample(edge.kind),
    html('span', {}, text, html('small', {}, `${edge.kind}: ${portsText(edge, 3)}`)))];
}

function edgeTitle({from, to}) {
  return `${from.title} \u2192 ${from.group === to.group ? to.name : to.title}`;
}

function rulesSection(rules) {
  const place = rule => html('small', {}, ...code(`${rule.file}:${rule.line}`));
  return section('Rules', [...Map.groupBy(rules, rule => rule.title)],
    ([title, alike]) => [title, ...alike.sort((a, b) => a.line - b.line).map(place)]);
}

function overviewPanel(graph, edges, visit) {
  const workloads = graph.nodes.filter(node => node.isWorkload);
  const namespaces = Map.groupBy(workloads, node => node.namespace).size;
  const ofKind = kind => section(KINDS[kind].meaning, edges.filter(edge => edge.kind === kind),
    edge => edgeLink(edge, edgeTitle(edge), visit));
  return [
    html('h2', {}, counted(workloads.length, 'workload')),
    quiet(`In ${counted(namespaces, 'namespace')}.\n${graph.caption}`),
    ...ofKind('missing'),
    ...ofKind('excess'),
    ...section('Keys', KEYS, ([key, effect]) => [html('kbd', {}, key), effect]),
  ];
}

function matchesPanel(nodes, visit) {
  return [
    html('h2', {}, nodes.length ? `${nodes.length} found` : 'Nothing found'),
    ...section('Matches', nodes, node => nodeLink(node, visit)),
  ];
}

function nodePanel(node, edges, visit) {
  const side = (heading, near, far) => section(heading, edges.filter(edge => edge[near] === node),
    edge => edgeLink(edge, edge[far].title, visit));
  return [
    html('h2', {}, node.title),
    quiet(node.note),
    ...section('Labels', node.labels, code),
    ...side('Incoming', 'to', 'from'),
    ...side('Outgoing', 'from', 'to'),
    ...rulesSection([...new Set(edges.flatMap(edge => edge.rules))]),
    ...section('Stands for', node.members, code, node.moreMembers),
  ];
}

function edgePanel(edge, visit) {
  const describePort = ({name, connections, note}) => [
    ...code(name),
    connections > 0 && ` \u2003${counted(connections, 'connection')}`,
    note && html('small', {}, note),
  ];
  return [
    html('h2', {}, edgeTitle(edge)),
    html('p', {class: `verdict ${edge.kind}`}, sample(edge.kind), edge.kind),
    quiet(KINDS[edge.kind].meaning),
    ...section('Ports', edge.ports, describePort, edge.morePorts),
    ...rulesSection(edge.rules),
    ...[['Client', edge.from], ['Server', edge.to]].flatMap(([role, end]) => section(role, [end],
      node => [...nodeLink(node, visit), html('small', {}, ...code(node.labels.join(', ')))])),
  ];
}
