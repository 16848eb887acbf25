// Links and forms change the address, and the server draws what is there.
const NO_ANSWER = "The server did not answer. Try again, or reload the page.";
const NOT_SAVED = "Not saved: the server did not answer. Try again, or reload the page.";
// The reply to any but the latest request is dropped.
let latest = 0;
let isSending = false;
let repeatTimer = null;
let repeatTrouble = null;

// Gives nothing if the server does not answer.
async function ask(call) {
  const whole = { address: location.search, memory: recall(localStorage, "memory", []), ...call };
  return server.visit(whole).catch(() => undefined);
}

function begin() {
  clearTimeout(repeatTimer);
  page.ariaBusy = "true";
  return { number: ++latest, typedSince: { field: document.activeElement, value: document.activeElement.value } };
}

function end(request) {
  if (request.number !== latest) return false;
  page.ariaBusy = null;
  return true;
}

// `isReturn` is for Back and reload, and `isResuming` for a link to where a tab was left.
async function go(address, { isReturn = false, isResuming = false } = {}) {
  const request = begin();
  const place = isReturn ? (history.state ?? {}) : {};
  if (!isReturn) markPlace();
  const reply = await ask({ address });
  if (!end(request)) return;
  if (!reply?.html) return fail(reply?.errors?.[""] ?? NO_ANSWER);
  announce("");
  const isNew = !isReturn && arrive(reply);
  if (isReturn) history.replaceState(place, "", withTheme(reply.address));
  show(reply, { ...request, isAfresh: isReturn, open: isReturn ? (place.open ?? []) : openPanels() });
  const left = isResuming && recall(sessionStorage, `place ${reply.tab}`, null);
  const scrollPx = left && left.address === location.search ? left.scrollY : place.scrollY;
  if (isReturn || (isNew && reply.tab !== "review")) scrollTo(0, scrollPx ?? 0);
}

async function send(form, button = null) {
  if (isSending) return;
  isSending = true;
  const request = begin();
  const address = location.search;
  const reply = await act(form, button, address).catch((error) => ({ errors: { "": error.message } }));
  isSending = false;
  if (reply?.html) {
    dropDraft(form);
    for (const picker of form.querySelectorAll("[data-files]")) waiting.delete(picker.id);
    if (reply.remember) remember(reply.remember);
  }
  if (!end(request)) {
    const trouble = reply ? Object.values(reply.errors ?? {}).join(" ") : NOT_SAVED;
    return trouble && announce(trouble, "warning");
  }
  if (!reply) return fail(form.dataset.action === "search" ? NO_ANSWER : NOT_SAVED);
  announce(reply.notice ?? "", "passing");
  if (reply.errors) {
    repeatIfAsked();
    return showMistakes(form, reply.errors);
  }
  markPlace();
  const isNew = arrive(reply);
  clearMistakes();
  show(reply, { ...request, sent: form, open: openPanels().filter((id) => id !== button?.dataset.closes) });
  if (isNew && reply.tab !== "review" && !form.matches("[data-stays]")) scrollTo(0, 0);
}

// A form that has `data-check` is tried with its files' names first, to spare a useless upload.
async function act(form, button, address) {
  const typed = [...new FormData(form, button), ...openPanels(form).map((id) => ["open", id])];
  const pickers = [...form.querySelectorAll("[data-files]")].filter((picker) => filesIn(picker).length);
  const call = (action, files) => ask({ address, action, fields: String(new URLSearchParams([...typed, ...files])) });
  if (form.dataset.check && pickers.length) {
    const checked = await call(form.dataset.check, pickers.map((picker) => [picker.dataset.files, filesIn(picker)[0].name]));
    if (!checked || checked.errors) return checked;
  }
  const files = [];
  for (const picker of pickers) files.push(...(await uploadFiles(picker)).map((name) => [picker.dataset.files, name]));
  return call(form.dataset.action, files);
}

function fail(message) {
  announce(message, "warning");
  repeatIfAsked();
}

// Returns whether the address is a new one.
function arrive(reply) {
  const target = new URL(withTheme(reply.address), location);
  const isNew = target.href !== location.href;
  if (isNew) history.pushState({}, "", target);
  return isNew;
}

function show(reply, options) {
  draw(reply.html, options);
  document.title = `${reply.tab[0].toUpperCase()}${reply.tab.slice(1)} · Hullsong`;
  // Each tab leads back to where it was left, except those that have their own way round.
  if (!["library", "detectors", "live"].includes(reply.tab)) keep(sessionStorage, `tab ${reply.tab}`, reply.address);
  for (const tab of page.querySelectorAll("[data-tab]")) {
    tab.setAttribute("href", recall(sessionStorage, `tab ${tab.dataset.tab}`, tab.getAttribute("href")));
  }
  if (reply.address === "?" || reply.address === "?tab=search") page.querySelector("#query").focus();
  repeatIfAsked();
}

function repeatIfAsked(leastMs = 0) {
  const asking = page.querySelector("[data-repeat-ms]");
  clearTimeout(repeatTimer);
  if (!asking) return;
  repeatTimer = setTimeout(async () => {
    const number = latest;
    const reply = await ask({ is_repeat: true });
    if (number !== latest) return;
    if (!reply?.html) {
      repeatTrouble = reply?.errors?.[""] ?? NO_ANSWER;
      announce(repeatTrouble, "warning");
      return repeatIfAsked(2000);
    }
    if ([NO_ANSWER, repeatTrouble].includes(banner.textContent)) announce("");
    show(reply, {});
  }, Math.max(leastMs, asking.dataset.repeatMs));
}

// Gradio takes the choice of a light or a dark theme from the address.
function withTheme(address) {
  const theme = new URLSearchParams(location.search).get("__theme");
  const parts = [address.slice(1).replace(/&?__theme=\w*/, ""), theme && `__theme=${theme}`].filter(Boolean);
  return parts.length ? `?${parts.join("&").replace(/^&/, "")}` : location.pathname;
}

function markPlace() {
  const tab = page.querySelector("[role=tabpanel]")?.id;
  if (!tab) return;
  history.replaceState({ scrollY, open: openPanels() }, "");
  keep(sessionStorage, `place ${tab}`, { address: location.search, scrollY });
}

element.addEventListener("click", (click) => {
  // The second click of two may land on what the first has brought up.
  if (click.detail > 1 && click.target.closest("form button:not([type=button])")) return click.preventDefault();
  const link = click.target.closest("a[href^='?']");
  if (!link || click.ctrlKey || click.metaKey || click.shiftKey || click.altKey) return;
  click.preventDefault();
  go(link.getAttribute("href"), { isResuming: link.matches("[data-resumes]") });
});

element.addEventListener("submit", (submit) => {
  submit.preventDefault();
  send(submit.target, submit.submitter);
});

element.addEventListener("change", ({ target }) => target.matches("[data-submits]") && target.form.requestSubmit());

let markTimer = null;
for (const type of ["scroll", "toggle"]) {
  document.addEventListener(type, () => {
    clearTimeout(markTimer);
    markTimer = setTimeout(() => page.ariaBusy || markPlace(), 100);
  }, true);
}
addEventListener("beforeunload", (leaving) => (isSending ? leaving.preventDefault() : markPlace()));
addEventListener("popstate", () => go(location.search, { isReturn: true }));
document.querySelector("#starting")?.remove();
history.scrollRestoration = "manual";
go(location.search, { isReturn: true });
