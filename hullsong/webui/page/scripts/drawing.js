// A view is made of regions. One that the server draws as before is left alone, with whatever is
// being typed or played in it. So is one that it marks `data-unchanged`. One that is marked
// `data-patched` changes all the time, and is mended in place, or only "until-sent".
const page = element.querySelector("#page");
const banner = element.querySelector("#banner");
let drawn = new Map();
let noticeTimer = null;

// A notice stays until the next step, unless it is only passing.
function announce(text, kind = "") {
  clearTimeout(noticeTimer);
  if (kind === "passing") noticeTimer = setTimeout(() => announce(""), 3000 + 60 * text.length);
  banner.textContent = text;
  banner.className = text ? `notice ${kind}` : "";
}

function openPanels(part = page) {
  return [...part.querySelectorAll("details[id][open]")].map((panel) => panel.id);
}

// `sent` is a form that has been acted on, and so starts afresh. `isAfresh` redraws everything.
function draw(html, { sent = null, isAfresh = false, open = openPanels(), typedSince = null } = {}) {
  const next = document.createElement("template");
  next.innerHTML = html;
  const regions = [...next.content.querySelectorAll("[data-region]")];
  const fresh = new Map(regions.map((region) => [region.dataset.region, region.outerHTML]));
  const focused = document.activeElement;
  const current = new Map([...page.querySelectorAll("[data-region]")].map((region) => [region.dataset.region, region]));
  const isSameView = !isAfresh && String([...fresh.keys()]) === String([...drawn.keys()]);
  for (const region of regions) {
    const name = region.dataset.region;
    if (isSameView && region.matches("[data-unchanged]")) continue;
    if (isSameView && fresh.get(name) === drawn.get(name) && !current.get(name).contains(sent)) continue;
    for (const panel of region.querySelectorAll("details[id]")) panel.open = open.includes(panel.id);
    restoreTyping(region);
    restoreFiles(region);
    restoreSpeed(region);
    const isSpent = region.dataset.patched === "until-sent" && current.get(name)?.contains(sent);
    if (isSameView && region.matches("[data-patched]") && !isSpent) patch(current.get(name), region);
    else if (isSameView) current.get(name).replaceWith(region);
  }
  if (!isSameView) page.replaceChildren(next.content);
  drawn = fresh;
  const successor = !focused.isConnected && focused.id && document.getElementById(focused.id);
  if (!successor) return;
  if (typedSince?.field === focused && typedSince.value !== focused.value) successor.value = focused.value;
  successor.focus({ preventScroll: true });
  successor.setSelectionRange?.(successor.value.length, successor.value.length);
}

function clearMistakes() {
  for (const message of page.querySelectorAll(".mistake")) message.remove();
  for (const field of page.querySelectorAll("[aria-invalid]")) field.removeAttribute("aria-invalid");
}

function showMistakes(form, messages) {
  clearMistakes();
  let first = null;
  for (const [name, text] of Object.entries(messages)) {
    const message = Object.assign(document.createElement("p"), { className: "mistake", role: "alert", textContent: text });
    const isMeant = (each) => name && each.name === name && each.type !== "hidden";
    const field = form.querySelector(`[data-files="${name}"]`) ?? [...form.elements].find(isMeant);
    const home = field?.closest(".field");
    if (home) home.append(message);
    else if (form.matches(".inline, .fields")) form.after(message);
    else form.append(message);
    if (home && field.matches("input, select, textarea")) field.setAttribute("aria-invalid", "true");
    message.closest("details[id]")?.setAttribute("open", "");
    first ??= home ? field : message;
  }
  first.scrollIntoView({ block: "center" });
  first.focus({ preventScroll: true });
}

element.addEventListener("change", ({ target }) => {
  const list = target.closest(".choices");
  if (!list) return;
  const ticked = [...list.querySelectorAll(":checked")].map((box) => box.parentElement.textContent.trim());
  list.querySelector("summary span").textContent = ticked.join(", ");
});

document.addEventListener("click", ({ target }) => {
  for (const list of page.querySelectorAll(".choices[open]")) list.open = list.contains(target);
  const heading = document.getElementById(target.closest("[data-goes-to]")?.dataset.goesTo);
  heading?.scrollIntoView();
  heading?.focus();
  const panel = document.getElementById(target.closest("[data-opens]")?.dataset.opens);
  if (!panel) return;
  panel.open = true;
  panel.querySelector("summary").focus();
});
