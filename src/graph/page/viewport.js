// Pans and zooms the picture, by mouse, wheel or touch.
/* global clamp, byId */
/* exported makeViewport */

const SCALE = {least: 0.03, most: 3, mostFitted: 1.25, legible: 0.6};
const FIT_MARGIN = 24;
const DRAG_THRESHOLD = 4;

function boundsOf(boxes) {
  const x = Math.min(...boxes.map(box => box.x)), y = Math.min(...boxes.map(box => box.y));
  return {
    x,
    y,
    width: Math.max(...boxes.map(box => box.x + box.width)) - x,
    height: Math.max(...boxes.map(box => box.y + box.height)) - y,
  };
}

function followPointers(picture, pan, zoom) {
  const pointers = new Map();
  let travelled = 0;
  picture.addEventListener('pointerdown', event => {
    if (event.isPrimary) pointers.clear();
    if (event.button === 0) pointers.set(event.pointerId, event);
    travelled = 0;
  });
  for (const name of ['pointerup', 'pointercancel']) {
    window.addEventListener(name, event => pointers.delete(event.pointerId));
  }
  window.addEventListener('pointermove', event => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    const distance = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    const other = [...pointers.values()].find(each => each !== last);
    pointers.set(event.pointerId, event);
    travelled += distance(event, last);
    if (other) zoom(distance(event, other) / (distance(last, other) || 1), other);
    else pan(event.clientX - last.clientX, event.clientY - last.clientY);
  });
  // The end of a drag is no click.
  picture.addEventListener('click', event => {
    if (travelled > DRAG_THRESHOLD) event.stopImmediatePropagation();
  }, {capture: true});
  picture.addEventListener('wheel', event => {
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / (event.deltaMode ? 15 : 400)), event);
  }, {passive: false});
}

function makeViewport() {
  const picture = byId('picture');
  let view = {x: 0, y: 0, scale: 1};

  function moveTo(next) {
    view = next;
    byId('scene').setAttribute('transform', `translate(${view.x},${view.y}) scale(${view.scale})`);
    // In steps, since each change restyles every edge.
    picture.style.setProperty('--scale', 1.25 ** Math.round(Math.log(view.scale) / Math.log(1.25)));
    picture.classList.toggle('far', view.scale < SCALE.legible);
  }

  function pan(dx, dy) {
    moveTo({...view, x: view.x + dx, y: view.y + dy});
  }

  // About a pointer, or else the middle.
  function zoom(factor, pointer) {
    const frame = picture.getBoundingClientRect();
    const x = pointer ? pointer.clientX - frame.x : frame.width / 2;
    const y = pointer ? pointer.clientY - frame.y : frame.height / 2;
    const scale = clamp(view.scale * factor, SCALE.least, SCALE.most), ratio = scale / view.scale;
    moveTo({x: x - (x - view.x) * ratio, y: y - (y - view.y) * ratio, scale});
  }

  function centre(box, scale) {
    const {width, height} = picture.getBoundingClientRect();
    const x = width / 2 - (box.x + box.width / 2) * scale;
    moveTo({x, y: height / 2 - (box.y + box.height / 2) * scale, scale});
  }

  function fittingScale(box) {
    const {width, height} = picture.getBoundingClientRect();
    return clamp(
      Math.min((width - 2 * FIT_MARGIN) / box.width, (height - 2 * FIT_MARGIN) / box.height),
      SCALE.least, SCALE.mostFitted);
  }

  function fit(boxes) {
    if (boxes.length) centre(boundsOf(boxes), fittingScale(boundsOf(boxes)));
  }

  // Moves only if they are out of sight or too small to read.
  function reveal(boxes) {
    const box = boundsOf(boxes), {width, height} = picture.getBoundingClientRect();
    const x = view.x + box.x * view.scale, y = view.y + box.y * view.scale;
    const isInSight = x >= 0 && x + box.width * view.scale <= width &&
      y >= 0 && y + box.height * view.scale <= height;
    if (isInSight && view.scale >= SCALE.legible) return;
    centre(box, Math.min(fittingScale(box), view.scale < SCALE.legible ? 1 : view.scale));
  }

  followPointers(picture, pan, zoom);
  moveTo(view);
  return {pan, zoom, fit, reveal};
}
