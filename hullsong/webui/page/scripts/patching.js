// Make what is on the page like what the server drew, and touch nothing that is the same. Focus,
// scrolling, typing and playing therefore go on. Elements that come and go are known by their ids.
function patch(old, fresh) {
  if (!(old instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches(".player")) return;
  for (const name of old.getAttributeNames()) if (name !== "aria-invalid" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  patchChildren(old, fresh);
}

function patchChildren(old, fresh) {
  // The browser put any mistakes there, and takes them away again.
  const left = [...old.childNodes].filter((node) => !node.matches?.(".mistake"));
  for (const wanted of [...fresh.childNodes]) {
    const isIt = (node) => node?.nodeName === wanted.nodeName && node.id === wanted.id;
    const place = wanted.id ? left.findIndex(isIt) : isIt(left[0]) ? 0 : -1;
    if (place < 0) {
      old.insertBefore(wanted, left[0] ?? null);
      continue;
    }
    for (const passed of left.splice(0, place)) passed.remove();
    patch(left.shift(), wanted);
  }
  for (const node of left) node.remove();
}
