// The graph that the daemon wrote into the page, with its numbers turned into references.
/* exported KINDS, readGraph, clamp, counted, portsText, matches */

const KINDS = {
  legitimate: {sign: '', meaning: 'In use, and allowed'},
  missing: {sign: '\u00d7 ', meaning: 'Seen, but not allowed'},
  excess: {sign: '? ', meaning: 'Allowed, but not in use'},
};

function readGraph(json) {
  const graph = JSON.parse(json);
  for (const node of graph.nodes) {
    node.isOutside = node.namespace === null;
    node.isWorkload = node.kind === 'workload' || node.kind === 'gone';
    node.title = node.isOutside ? node.name : `${node.namespace}/${node.name}`;
    node.edges = [];
  }
  for (const edge of graph.edges) {
    edge.from = graph.nodes[edge.from];
    edge.to = graph.nodes[edge.to];
    edge.rules = edge.rules.map(number => graph.rules[number]);
    edge.ports = edge.ports.map(([name, connections, note]) => ({name, connections, note}));
    for (const node of new Set([edge.from, edge.to])) node.edges.push(edge);
  }
  return graph;
}

function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}

function counted(count, noun) {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

function portsText(edge, most) {
  const rest = edge.ports.length + edge.morePorts - most;
  const names = edge.ports.slice(0, most).map(port => port.name);
  return names.join(', ') + (rest > 0 ? ` +${rest}` : '');
}

// Each word must be in its title, labels or members, or be a port on which it is reached.
function matches(node, query) {
  const text = [node.title, ...node.labels, ...node.members].join('\n').toLowerCase();
  const isServed = word => node.edges.some(edge => edge.to === node &&
    edge.ports.some(port => `/${port.name.toLowerCase()}`.endsWith(`/${word}`)));
  return query.toLowerCase().split(/\s+/).every(word => text.includes(word) || isServed(word));
}
