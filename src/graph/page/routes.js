// Leads edges round the boxes. An edge rises or falls only in the gutters between columns, and
// crosses the columns between its ends in one level lane.
/* global NODE_HEIGHT, TITLE_HEIGHT */
/* exported makeRouter */

const HEAD_LENGTH = 9;
const LANES_A_ROW = 8;
const MOST_SOCKETS = 3;
const COST = {bend: 24, sharedLane: 40, title: 90};
const LABEL_HEIGHT = 16;
const LABEL_PLACES = [0.5, 0.38, 0.62, 0.28, 0.72];

// 1 for a box's right side, and -1 for its left.
function sideOf(edge, end) {
  const step = Math.sign(edge.to.column - edge.from.column);
  return end === 'from' || !step ? step || 1 : -step;
}

// Spreads the ends of edges over a box's sides. Where there are many, alike ones share a place.
function assignSockets(node) {
  const ends = node.edges.flatMap(edge => ['from', 'to'].filter(end => edge[end] === node)
    .map(end => ({edge, end, row: edge[end === 'from' ? 'to' : 'from'].row})));
  for (const [side, all] of Map.groupBy(ends, ({edge, end}) => sideOf(edge, end))) {
    all.sort((a, b) => a.row - b.row);
    const keyOf = each => all.length <= MOST_SOCKETS ? each : each.end + each.edge.kind;
    const sockets = [...Map.groupBy(all, keyOf).values()];
    const x = node.box.x + (side > 0 ? node.box.width : 0);
    sockets.forEach((sharers, i) => {
      const y = node.box.y + NODE_HEIGHT * (i + 0.5) / sockets.length;
      for (const {edge, end} of sharers) edge[`${end}Socket`] = {x, y, side};
    });
  }
}

function curve(from, to, middle = (from.x + to.x) / 2) {
  return [from, {x: middle, y: from.y}, {x: middle, y: to.y}, to];
}

function pointOn(points, t) {
  const weights = [(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t ** 3];
  const along = axis => points.reduce((sum, point, i) => sum + weights[i] * point[axis], 0);
  return {x: along('x'), y: along('y')};
}

function overlap(a, b) {
  return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
}

function makeRouter(graph, layout) {
  const {columns, gutter, pitch} = layout;
  const laneStep = pitch / LANES_A_ROW, clearance = (pitch - NODE_HEIGHT) / 4;
  const titlesIn = Map.groupBy(layout.groups, group => group.column);
  const takenRows = columns.map(column => new Set(column.nodes.map(node => node.row)));
  const lanes = columns.map(() => new Map());
  const obstacles = graph.nodes.map(node => node.box);
  graph.nodes.forEach(assignSockets);

  // Edges of one kind to one server merge in a lane. Others keep apart while there is room.
  function laneCost(edge, crossed, y) {
    const row = Math.floor((y + clearance) / pitch);
    const isLevelWithBoxes = y - row * pitch < NODE_HEIGHT + clearance;
    let cost = 0;
    for (const column of crossed) {
      if (isLevelWithBoxes && takenRows[column].has(row)) return Infinity;
      const isOverTitle = ({box}) => y >= box.y && y < box.y + TITLE_HEIGHT;
      if (titlesIn.get(column)?.some(isOverTitle)) cost += COST.title;
      const user = lanes[column].get(Math.round(y / laneStep));
      if (user) cost += user.to === edge.to && user.kind === edge.kind ? -1 : COST.sharedLane;
    }
    return cost;
  }

  function takeLane(edge, crossed, start, end) {
    const candidates = [start.y, end.y];
    for (const {y} of [end, start]) {
      const first = Math.round((y - pitch) / laneStep) * laneStep;
      for (let lane = first; lane <= y + pitch; lane += laneStep) candidates.push(lane);
    }
    const detour = y => [start, end].reduce(
      (sum, point) => sum + Math.abs(y - point.y) + (y === point.y ? 0 : COST.bend), 0);
    const costs = candidates.map(y => laneCost(edge, crossed, y) + detour(y));
    const best = candidates[costs.indexOf(Math.min(...costs))];
    for (const column of crossed) lanes[column].set(Math.round(best / laneStep), edge);
    return best;
  }

  // A list of cubic curves, each from the end of the one before.
  function route(edge) {
    const start = edge.fromSocket, step = start.side;
    const end = {x: edge.toSocket.x + edge.toSocket.side * HEAD_LENGTH, y: edge.toSocket.y};
    if (edge.from.column === edge.to.column) {
      const rows = Math.abs(edge.from.row - edge.to.row);
      return [curve(start, end, start.x + gutter * Math.min(0.4 + rows / 10, 0.9))];
    }
    const crossed = [];
    for (let at = edge.from.column + step; at !== edge.to.column; at += step) crossed.push(at);
    if (!crossed.length) return [curve(start, end)];
    const y = takeLane(edge, crossed, start, end);
    const [near, far] = step > 0 ? ['left', 'right'] : ['right', 'left'];
    const entry = {x: columns[crossed[0]][near], y}, exit = {x: columns[crossed.at(-1)][far], y};
    return [curve(start, entry), curve(entry, exit), curve(exit, end)];
  }

  // Edges cross only in the gutters, so a label in a column is the least ambiguous.
  function lanePlaces([entry, , , exit]) {
    return columns.map(({left, right}) => ({x: (left + right) / 2, y: entry.y}))
      .filter(({x}) => (x - entry.x) * (x - exit.x) < 0);
  }

  // A box on the route that covers no other, or undefined.
  function placeLabel(curves, width) {
    const anywhere = curves.toReversed().flatMap(each => LABEL_PLACES.map(t => pointOn(each, t)));
    const box = [...curves.length > 1 ? lanePlaces(curves[1]) : [], ...anywhere]
      .map(({x, y}) => ({x: x - width / 2, y: y - LABEL_HEIGHT / 2, width, height: LABEL_HEIGHT}))
      .find(each => !obstacles.some(other => overlap(each, other)));
    if (box) obstacles.push(box);
    return box;
  }

  return {route, placeLabel};
}
