// Keeps the page current without disturbing the reader, follows the log, and sends the forms.
"use strict";

const PAUSE_MS = 1000;
const PATIENCE_MS = 5000;
const element = (id) => document.getElementById(id);
let lastHeard = new Date();

// By its origin, since the address may hold the reader's credentials, which fetch refuses.
function request(path, options = {}) {
  const headers = { "X-Requested-With": "rackwright" };
  return fetch(location.origin + path, { headers, signal: AbortSignal.timeout(PATIENCE_MS), ...options });
}

async function read(path) {
  const reply = await request(path);
  if (!reply.ok) throw new Error(`it answers ${reply.status}`);
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

function say(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
  element(id).hidden = !text;
}

function wordTimes(root) {
  const units = [["day", 86400], ["hour", 3600], ["minute", 60]];
  const words = new Intl.RelativeTimeFormat("en", { style: "short" });
  for (const time of root.querySelectorAll("time")) {
    const seconds = (new Date(time.dateTime) - Date.now()) / 1000;
    const [unit, size] = units.find(([, size]) => Math.abs(seconds) >= size) ?? [];
    const soon = seconds > 5 ? "within a minute" : "just now";
    const text = unit ? words.format(Math.trunc(seconds / size), unit) : soon;
    if (time.textContent !== text) time.textContent = text;
  }
}

// Changes only what differs, so that focus, selection, typed text and open details all stay.
function patch(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  if (shown.hasAttribute("data-keep") || shown.matches("input, select")) return;
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || shown.getAttribute(name) === value) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  patchChildren(shown, [...fresh.childNodes]);
}

function patchChildren(parent, wanted) {
  const ids = new Set(wanted.map((node) => node.id));
  for (const child of [...parent.children]) {
    if (child.id && !ids.has(child.id)) child.remove();
  }
  let next = parent.firstChild;
  for (const fresh of wanted) {
    const isSame = (node) => node?.nodeName === fresh.nodeName && (node.id || "") === (fresh.id || "");
    // Nodes that are gone are dropped on the way to one with this id, since moving it would take its focus.
    const holder = fresh.id && [...parent.children].find(isSame);
    while (holder && next && next !== holder) {
      const gone = next;
      next = next.nextSibling;
      gone.remove();
    }
    if (isSame(next)) {
      patch(next, fresh);
      next = next.nextSibling;
    } else {
      parent.insertBefore(fresh, next);
    }
  }
  while (next) {
    const gone = next;
    next = next.nextSibling;
    gone.remove();
  }
}

async function extendLog() {
  const log = element("log");
  while (log?.dataset.next) {
    const lines = [...(await read(`${location.pathname}/log?from=${log.dataset.next}`)).body.children];
    if (lines.length === 0) return;
    log.append(...lines);
    log.dataset.next = lines.at(-1).dataset.n;
    if (element("follow")?.checked) log.scrollTop = log.scrollHeight;
  }
}

async function refresh() {
  const fresh = await read(location.pathname + location.search);
  // After the page, so that a job which has ended has all its lines.
  await extendLog();
  wordTimes(fresh);
  patch(element("main"), fresh.getElementById("main"));
  document.title = fresh.title;
}

async function keepCurrent() {
  while (element("main").dataset.live === "true") {
    await new Promise((wake) => setTimeout(wake, PAUSE_MS));
    const failure = await refresh().then(() => null, (error) => error);
    if (!failure) lastHeard = new Date();
    const cause = failure?.message.startsWith("it answers") ? ` (${failure.message})` : "";
    const since = lastHeard.toLocaleTimeString();
    say("offline", failure ? `The server cannot be reached${cause}. This is how things stood at ${since}.` : "");
    document.body.classList.toggle("stale", Boolean(failure));
  }
}

async function send(form, route) {
  const reply = await request(route, { method: "POST", body: JSON.stringify(Object.fromEntries(new FormData(form))) });
  const answer = await reply.json().catch(() => ({}));
  if (!reply.ok) say("refusal", answer.detail ?? Object.values(answer).join(" "));
  else if (answer.id) location.assign(`/jobs/${answer.id}`);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.dataset.send === undefined) return;
  event.preventDefault();
  const route = event.submitter?.dataset.send || form.dataset.send;
  if (!route || form.isSending || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  form.isSending = true;
  say("refusal", "");
  await send(form, route).catch(() => say("refusal", "The server did not answer, so that may not have been done."));
  form.isSending = false;
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select") || !element("search")) return;
  event.preventDefault();
  element("search").focus();
});

function startLog(log, follow) {
  if (!location.hash && !location.search) log.scrollTop = log.scrollHeight;
  if (!follow) return;
  log.addEventListener("scroll", () => (follow.checked = log.scrollHeight - log.scrollTop - log.clientHeight < 30));
  follow.addEventListener("change", () => follow.checked && (log.scrollTop = log.scrollHeight));
}

if (element("log")) startLog(element("log"), element("follow"));
wordTimes(document);
keepCurrent();
