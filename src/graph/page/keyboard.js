// The keys. The picture is one stop for Tab, within which the arrows move.
/* global byId */
/* exported followKeys, ZOOM_STEP */

const ZOOM_STEP = 1.4;
const PAN_STEP = 80;
const ARROWS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};

function nearestTowards(nodes, from, [dx, dy]) {
  let nearest = from, least = Infinity;
  for (const node of nodes) {
    const x = node.box.x - from.box.x, y = node.box.y - from.box.y;
    const ahead = x * dx + y * dy, distance = Math.hypot(ahead, 2 * (x * dy + y * dx));
    if (ahead > 0 && distance < least) [nearest, least] = [node, distance];
  }
  return nearest;
}

function followKeys(nodes, viewport, actions) {
  let current = nodes[0];
  const keys = new Map(Object.entries({
    '/': () => byId('search').select(),
    '+': () => viewport.zoom(ZOOM_STEP),
    '=': () => viewport.zoom(ZOOM_STEP),
    '-': () => viewport.zoom(1 / ZOOM_STEP),
    '0': actions.fit,
  }));

  function actionFor({key, target, shiftKey}) {
    const arrow = ARROWS[key];
    if (key === 'Escape') return actions.clear;
    if (target === byId('search')) return key === 'Enter' ? actions.visitFirstMatch : undefined;
    if (arrow && shiftKey) return () => viewport.pan(-arrow[0] * PAN_STEP, -arrow[1] * PAN_STEP);
    if (arrow && current && !byId('details').contains(target)) {
      const next = target === current.element ? nearestTowards(nodes, current, arrow) : current;
      return () => next.element.focus();
    }
    if (current && target === current.element && (key === 'Enter' || key === ' ')) {
      return () => actions.select(current);
    }
    return keys.get(key);
  }

  document.addEventListener('keydown', event => {
    const action = !event.ctrlKey && !event.metaKey && !event.altKey && actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
  for (const node of nodes) {
    node.element.addEventListener('focus', () => {
      current.element.tabIndex = -1;
      current = node;
      current.element.tabIndex = 0;
      if (node.element.matches(':focus-visible')) viewport.reveal([node.box]);
    });
  }
  if (current) current.element.tabIndex = 0;
}
