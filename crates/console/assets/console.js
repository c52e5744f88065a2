// Every page works without this script. It opens forms in a dialog and keeps pages up to date.

const REFRESH_MS = 5000;
const TOAST_MS = 4000;

const dialog = document.querySelector("dialog");
const live = document.getElementById("live");

/** @param {Response} response */
async function parse(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/**
 * Shows the form or the report in a response, or goes where the response leads.
 * @param {Response} response
 */
async function present(response) {
  if (response.redirected) return location.assign(response.url);
  const page = await parse(response);
  const sheet = page.getElementById("sheet");
  const heading = dialog?.querySelector("h2");
  if (!dialog || !heading || !sheet) throw new Error(`The server answered ${response.status}.`);
  heading.textContent = page.querySelector("h1")?.textContent ?? "";
  dialog.querySelector("#sheet")?.remove();
  dialog.append(sheet);
  if (!dialog.open) dialog.showModal();
  const first =
    sheet.querySelector("[aria-invalid]") ??
    sheet.querySelector("input:not([type=hidden]), select, [data-copy], .button");
  if (first instanceof HTMLElement) first.focus();
  sheet.querySelector("[role=alert]")?.scrollIntoView({ block: "center" });
}

/** @param {HTMLFormElement} form */
async function submit(form) {
  const entries = [...new FormData(form)].map(([name, value]) => [name, String(value)]);
  // Not `form.action`, which a field of that name would hide.
  const address = form.getAttribute("action") ?? "";
  const button = form.querySelector("button");
  if (button) button.disabled = true;
  try {
    await present(await fetch(address, { method: "POST", body: new URLSearchParams(entries) }));
  } catch {
    const notice = Object.assign(document.createElement("p"), {
      className: "notice bad",
      role: "alert",
      textContent: "The server did not answer, so this may or may not have been done.",
    });
    dialog?.querySelector("[role=alert]")?.remove();
    form.before(notice);
    notice.scrollIntoView({ block: "center" });
    if (button) button.disabled = false;
  }
}

/** @param {HTMLElement} button */
async function copy(button) {
  const text = button.previousElementSibling;
  if (!text) return;
  getSelection()?.selectAllChildren(text);
  try {
    await navigator.clipboard.writeText(text.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from pages on plain HTTP.
    button.textContent = "Selected";
  }
}

/**
 * What a node stands for. A row is known by what it links to, and a button by its form,
 * so that neither turns into another while it has the focus.
 * @param {Node} node
 */
function identity(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const link = node.matches("tr, li") ? node.querySelector("a") : node.closest("a[data-dialog]");
  return `${node.nodeName} ${link?.getAttribute("href")}`;
}

/**
 * Changes only what differs, so that focus, selection and unfolded details stay.
 * @param {Node} shown
 * @param {Node} fresh
 */
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element)) {
    shown.parentNode?.replaceChild(fresh, shown);
    return;
  }
  if (shown.matches("form")) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value !== null) shown.setAttribute(name, value);
    else shown.removeAttribute(name);
  }
  const waiting = [...shown.childNodes];
  for (const child of [...fresh.childNodes]) {
    const index = waiting.findIndex((it) => identity(it) === identity(child));
    const passed = waiting.splice(0, index + 1);
    const counterpart = passed.pop();
    for (const gone of passed) gone.remove();
    if (counterpart) patch(counterpart, child);
    else shown.insertBefore(child, waiting[0] ?? null);
  }
  for (const gone of waiting) gone.remove();
}

/** Rows must not move while someone is reading one, or acting on one. */
function isBusy() {
  return document.hidden || dialog?.open || document.querySelector("main .record[open]");
}

/** @param {HTMLElement} indicator */
async function refresh(indicator) {
  if (indicator.ariaPressed === "true" && !isBusy()) {
    const response = await fetch(location.href).catch(() => null);
    if (response?.redirected) return location.reload();
    const fresh = response?.ok && (await parse(response).catch(() => null));
    const [shown, main] = [document, fresh || null].map((page) => page?.querySelector("main"));
    if (shown && main && !isBusy()) patch(shown, main);
    indicator.toggleAttribute("data-stale", !main);
    indicator.textContent = main ? "Live" : "Out of date";
  }
  setTimeout(refresh, REFRESH_MS, indicator);
}

document.addEventListener("click", (event) => {
  if (!(event.target instanceof Element)) return;
  if (!event.target.closest(".menu")) document.querySelector(".menu")?.removeAttribute("open");
  const control = event.target.closest("a, button");
  if (!(control instanceof HTMLElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (event.detail > 1 && control.closest("dialog, [data-dialog]")) {
    // The second half of a double click was aimed at what was there before.
    event.preventDefault();
  } else if (control instanceof HTMLAnchorElement && "dialog" in control.dataset) {
    event.preventDefault();
    fetch(control.href)
      .then(present)
      .catch(() => location.assign(control.href));
  } else if ("cancel" in control.dataset && dialog?.open) {
    event.preventDefault();
    dialog.close();
  } else if ("copy" in control.dataset) {
    copy(control);
  } else if (control === live) {
    live.ariaPressed = String(live.ariaPressed !== "true");
    live.textContent = live.ariaPressed === "true" ? "Live" : "Paused";
  }
});

dialog?.addEventListener("submit", (event) => {
  event.preventDefault();
  if (event.target instanceof HTMLFormElement) submit(event.target);
});

// It may hold a secret.
dialog?.addEventListener("close", () => dialog.open || dialog.querySelector("#sheet")?.remove());

// On a phone the sections are one line, which scrolls.
const section = document.querySelector("nav [aria-current]");
section?.parentElement?.scrollBy(section.getBoundingClientRect().left - innerWidth / 2, 0);

const zone = document.getElementById("zone");
zone?.setAttribute("value", Intl.DateTimeFormat().resolvedOptions().timeZone);

const address = new URL(location.href);
if (address.searchParams.has("done")) {
  address.searchParams.delete("done");
  history.replaceState(null, "", address);
  setTimeout(() => document.querySelector(".toast")?.remove(), TOAST_MS);
}

if (live) setTimeout(refresh, REFRESH_MS, live);
