// Puts every node in a cell of one grid: clients left of their servers, a namespace in a block.
// The gaps between rows and between columns are thus free from end to end, for routes.js.
/* global clamp */
/* exported layOut, NODE_HEIGHT, TITLE_HEIGHT */

const NODE_HEIGHT = 32;
const TITLE_HEIGHT = 40;
const NODE_WIDTH = {least: 72, most: 200, padding: 24};
const GROUP_PADDING = {side: 16, top: TITLE_HEIGHT, bottom: 14};
const ROOMY = {gutter: 84, border: 150, pitch: 92, deepest: 7};
const CROWDED = {gutter: 76, border: 76, pitch: 50, deepest: 5};
const MOST_ROOMY_NODES = 40;
// A constant, so that the picture is the same in every window.
const SCREEN = {width: 1200, height: 800};
const LEGIBLE_SCALE = 0.75;
const SWEEPS = 8;

function groupedInOrder(items, numberOf) {
  return [...Map.groupBy(items, numberOf)].sort(([a], [b]) => a - b);
}

// Splits `items` into layers, each one after all that lead to it. Cycles are cut where a
// depth-first walk from the least wanted items closes them.
function layersOf(items, links) {
  const next = new Map(items.map(item => [item, new Set()]));
  const wanted = new Map(items.map(item => [item, 0]));
  for (const [from, to] of links) {
    if (from === to || !next.has(from) || !next.has(to)) continue;
    next.get(from).add(to);
    wanted.set(to, wanted.get(to) + 1);
  }
  const order = [], seen = new Set();
  const visit = item => {
    if (seen.has(item)) return;
    seen.add(item);
    next.get(item).forEach(visit);
    order.unshift(item);
  };
  items.toSorted((a, b) => wanted.get(a) - wanted.get(b)).forEach(visit);

  const rank = new Map(items.map(item => [item, 0])), done = new Set();
  for (const item of order) {
    done.add(item);
    for (const to of next.get(item)) {
      if (!done.has(to)) rank.set(to, Math.max(rank.get(to), rank.get(item) + 1));
    }
  }
  // A client with no clients of its own moves up to its nearest server.
  for (const item of items.filter(each => !wanted.get(each) && next.get(each).size)) {
    rank.set(item, Math.min(...[...next.get(item)].map(to => rank.get(to))) - 1);
  }
  return groupedInOrder(items, item => rank.get(item)).map(([, layer]) => layer);
}

function evenParts(items, most) {
  const count = Math.ceil(items.length / most), size = Math.ceil(items.length / count);
  return Array.from({length: count}, (_, i) => items.slice(i * size, (i + 1) * size));
}

// Tall layers are split and long chains are folded, so that a block stays about square.
function columnsOf(nodes, spacing) {
  const links = nodes.flatMap(node => node.edges.filter(edge => edge.from === node))
    .map(edge => [edge.from, edge.to]);
  const mostRows = Math.max(6, Math.ceil(Math.sqrt(nodes.length * 2.4)));
  const columns = layersOf(nodes, links).flatMap(layer => evenParts(layer, mostRows));
  const mostColumns = Math.max(spacing.deepest, Math.ceil(nodes.length / mostRows));
  if (columns.length <= mostColumns) return columns;
  return evenParts(columns.flat(), Math.ceil(nodes.length / mostColumns));
}

function groupsOf(nodes, spacing) {
  const sideOf = node => Number(node.edges.some(edge => edge.to === node));
  const byPlace = Map.groupBy(nodes, node => node.isOutside ? sideOf(node) : node.namespace);
  return [...byPlace].map(([key, members]) => {
    const isOutside = members[0].isOutside;
    const columns = columnsOf(members, spacing);
    const rows = Math.max(...columns.map(column => column.length));
    const place = members.every(node => node.kind === 'outside') ? 'outside' : 'elsewhere';
    const group = {name: isOutside ? place : key, isOutside, members, columns, rows};
    for (const node of members) node.group = group;
    return group;
  });
}

// An empty row above each group holds its title.
const rowsOf = stack => stack.reduce((sum, group) => sum + group.rows + 1, 0);
const widthOf = stack => Math.max(...stack.map(group => group.columns.length));

function stacksOfHeight(groups, mostRows) {
  const stacks = [];
  for (const group of groups) {
    const last = stacks.at(-1);
    if (last && rowsOf([...last, group]) <= mostRows) last.push(group);
    else stacks.push([group]);
  }
  return stacks;
}

// One stack of groups for each layer if that is legible, or else whatever fills the screen best.
function stacksOf(groups, edges, spacing) {
  const scaleOf = stacks => Math.min(
    SCREEN.width / stacks.reduce((sum, stack) => sum + widthOf(stack), 0) /
      (NODE_WIDTH.least + NODE_WIDTH.padding + spacing.gutter),
    SCREEN.height / Math.max(...stacks.map(rowsOf)) / spacing.pitch);
  let best = layersOf(groups, edges.map(edge => [edge.from.group, edge.to.group]));
  // Among many, a reader looks for a namespace by its name.
  const byName = (a, b) => a.isOutside - b.isOutside ||
    a.name.localeCompare(b.name, 'en', {numeric: true});
  const inOrder = spacing === CROWDED ? groups.toSorted(byName) : best.flat();
  for (let rows = 2; rows <= rowsOf(groups) && scaleOf(best) < LEGIBLE_SCALE; rows++) {
    const stacks = stacksOfHeight(inOrder, rows);
    if (scaleOf(stacks) > scaleOf(best)) best = stacks;
  }
  return best;
}

function isOnlyClient(group) {
  return group.members.every(node => node.edges.every(edge => edge.from.group === group));
}

function assignCells(stacks) {
  const height = Math.max(...stacks.map(rowsOf));
  let column = 0;
  for (const stack of stacks) {
    let row = Math.floor((height - rowsOf(stack)) / 2);
    for (const group of stack) {
      group.column = column + (isOnlyClient(group) ? widthOf(stack) - group.columns.length : 0);
      group.row = row + 1;
      group.columns.forEach((nodes, x) => nodes.forEach((node, y) => {
        node.column = group.column + x;
        node.row = group.row + y;
      }));
      row += group.rows + 1;
    }
    column += widthOf(stack);
  }
}

const neighboursOf = node => node.edges.map(edge => edge.from === node ? edge.to : edge.from);

// Neighbours in other namespaces pull less, since they may be very far away.
function wantedRow(node) {
  const {row, rows} = node.group;
  let sum = node.row / 100, weights = 1 / 100;
  const others = neighboursOf(node);
  const strangers = others.filter(other => other.group !== node.group).length;
  for (const other of others) {
    const weight = other.group === node.group ? 1 : 0.7 / strangers;
    sum += weight * clamp(other.row, row, row + rows - 1);
    weights += weight;
  }
  return sum / weights;
}

// Moves each node towards the mean row of its neighbours, which undoes most crossings.
function straighten(nodes, group) {
  const wanted = new Map(nodes.map(node => [node, wantedRow(node)]));
  nodes.sort((a, b) => wanted.get(a) - wanted.get(b));
  let free = group.row;
  nodes.forEach((node, i) => {
    const last = group.row + group.rows - (nodes.length - i);
    node.row = clamp(Math.round(wanted.get(node)), free, last);
    free = node.row + 1;
  });
}

// Moves a stack up or down as a whole, so that the edges from its left are about level.
function level(stack) {
  const nodes = stack.flatMap(group => group.members);
  const leftmost = Math.min(...stack.map(group => group.column));
  const rises = nodes.flatMap(node => neighboursOf(node)
    .filter(other => other.column < leftmost).map(other => other.row - node.row));
  const rows = Math.round(rises.reduce((sum, rise) => sum + rise, 0) / (rises.length || 1));
  for (const item of [...stack, ...nodes]) item.row += rows;
}

// The gutter after a stack is wider, since edges fan out there.
function measureColumns(nodes, stacks, spacing, textWidth) {
  const borders = new Set(stacks.map(
    stack => Math.max(...stack.map(group => group.column + group.columns.length - 1))));
  const columns = [];
  let left = 0;
  for (const [number, members] of groupedInOrder(nodes, node => node.column)) {
    const widest = Math.max(...members.map(node => textWidth(node.name)));
    const width = clamp(Math.ceil(widest) + NODE_WIDTH.padding, NODE_WIDTH.least, NODE_WIDTH.most);
    columns[number] = {left, right: left + width, nodes: members};
    for (const node of members) {
      node.box = {x: left, y: node.row * spacing.pitch, width, height: NODE_HEIGHT};
    }
    left += width + (borders.has(number) ? spacing.border : spacing.gutter);
  }
  return columns;
}

function boxOf(group, columns, spacing) {
  const x = columns[group.column].left - GROUP_PADDING.side;
  const right = columns[group.column + group.columns.length - 1].right + GROUP_PADDING.side;
  const rows = group.members.map(node => node.row);
  const y = Math.min(...rows) * spacing.pitch - GROUP_PADDING.top;
  const bottom = Math.max(...rows) * spacing.pitch + NODE_HEIGHT + GROUP_PADDING.bottom;
  return {x, y, width: right - x, height: bottom - y};
}

// Gives each node and group a `box`.
function layOut(graph, textWidth) {
  const isCrowded = graph.nodes.length > MOST_ROOMY_NODES;
  const spacing = isCrowded ? CROWDED : ROOMY;
  const groups = groupsOf(graph.nodes, spacing);
  const stacks = stacksOf(groups, graph.edges, spacing);
  assignCells(stacks);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const group of groups) group.columns.forEach(nodes => straighten(nodes, group));
    if (!isCrowded) stacks.forEach(level);
  }
  const columns = measureColumns(graph.nodes, stacks, spacing, textWidth);
  for (const group of groups) group.box = boxOf(group, columns, spacing);
  return {groups, columns, isCrowded, ...spacing};
}
