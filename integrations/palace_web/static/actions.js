// What a person can do to memories. Requests go one at a time, in the order of the keys.

import { call, changed, go, here, repaint, store } from "./api.js";
import { ask, toast } from "./dialogs.js";
import { h, put } from "./dom.js";
import { counted, gist, number, placeName } from "./format.js";
import { deedOn, deeds, isSpent, putBack, selection } from "./listing.js";
import { field, opener } from "./parts.js";

/** For each action, its row's label, its notice's verb, and what follows from it. */
const WORDS = {
  pin: ["Pinned", "Pinned", "It will never be archived."],
  unpin: ["Unpinned", "Unpinned"],
  forget: ["Forgotten", "Forgot"],
  restore: ["Restored", "Restored"],
  approve: ["Approved", "Approved"],
  keep_both: ["Both kept", "Kept both sides of"],
  reject: ["Rejected", "Rejected"],
  move: ["Moved", "Moved"],
  unhelpful: ["Unhelpful", "Archived", "Agents are no longer given it unasked."],
  wrong: ["Wrong", "Forgot", "No agent will recall it."],
};
const RELEASED = ["Released", "Released"];
const RECORDS = ["entity", "link", "application-state"];

const undoable = [];
let queue = Promise.resolve();
let pending = 0;

addEventListener("beforeunload", (event) => pending && event.preventDefault());

function inTurn(job) {
  const count = (step) =>
    document.querySelector("main").classList.toggle("working", (pending += step) > 0);
  count(1);
  const result = queue.then(job).finally(() => count(-1) || changed());
  queue = result.catch(() => {});
  return result;
}

const complain = (error) => toast(error.message, { tone: "bad" });

/** Something done. Its `span` in the log comes with the server's reply. */
function newDeed(memory, label) {
  const deed = { id: memory?.id, stamp: memory?.stamp, label, undo: () => undo(deed) };
  undoable.push(deed);
  return deed;
}

function drop(deed) {
  if (undoable.includes(deed)) undoable.splice(undoable.indexOf(deed), 1);
}

function announce(deed, span, notice, more) {
  Object.assign(deed, { span, notice });
  toast(more ? `${notice}. ${more}` : notice, { undo: deed.undo });
}

export function undo(deed = undoable.at(-1)) {
  if (!undoable.includes(deed)) return toast("There is nothing to undo.");
  drop(deed);
  inTurn(async () => {
    if (!deed.span) return; // it was refused
    await call("undo", deed.span);
    if (deeds.get(deed.id) === deed) putBack(deed.id);
    repaint();
    toast(`Undone: ${deed.notice[0].toLowerCase()}${deed.notice.slice(1)}`);
    if (deed.wrote && deed.wrote === here().params.m) go({ m: null });
    if (!deed.id) changed(true);
  }).catch((error) => {
    if (error.status !== 409) undoable.push(deed); // or trying again would undo the one before
    complain(error);
  });
}

/** The row shows it at once, so that the next key goes to the next row. */
export function change(memory, action, overwrite = false) {
  if (isSpent(memory)) return;
  const isRelease = action === "approve" && memory.state === "quarantined";
  const [label, verb, more] = isRelease ? RELEASED : WORDS[action];
  const deed = newDeed(memory, label);
  if (action === "pin" || action === "unpin") memory.pinned = action === "pin";
  else deeds.set(memory.id, deed);
  selection.delete(memory.id);
  repaint();
  inTurn(async () => {
    const reply = await call("change", { action, seen: { [memory.id]: memory.stamp }, overwrite });
    announce(deed, reply.undo, `${verb} ${gist(memory)}`, more);
  }).catch((error) => {
    drop(deed);
    if (deeds.get(memory.id) === deed) putBack(memory.id);
    repaint();
    const [obstacle, isOverwritable] = error.message.split(/( Set overwrite)/);
    if (!isOverwritable) return toast(`${gist(memory)}: ${error.message}`, { tone: "bad" });
    const act = () => change(memory, action, true);
    ask("Overwrite the skill's file?", h("p", {}, obstacle), { label: "Overwrite", act });
  });
}

async function changeMany(seen, action, place, verb = WORDS[action][1]) {
  const deed = newDeed();
  const reply = await inTurn(() => call("change", { action, seen, place })).catch((error) => {
    drop(deed);
    throw error;
  });
  const what = reply.done === 1 ? gist(reply.memory) : counted(reply.done);
  const skipped = reply.skipped > 0 && `${number(reply.skipped)} left alone. ${reply.reason}`;
  announce(deed, reply.undo, `${verb} ${what}${reply.place ? ` to ${reply.place}` : ""}`, skipped);
  selection.clear();
  if (here().params.m in seen) go({ m: null });
  changed(true);
}

export function changeAll(seen, action, label) {
  if (label !== "Release") return changeMany(seen, action).catch(complain);
  const warning = h(
    "p",
    {},
    "A guard took these for attempts to steer an agent. Agents will see them.",
  );
  const act = () => changeMany(seen, action, "", RELEASED[1]);
  return ask(`Release ${counted(Object.keys(seen).length)}?`, warning, {
    label,
    act,
    tone: "danger",
  });
}

function placeField(label, value) {
  const input = h("input", { value, list: "places", autocomplete: "off", placeholder: "home" });
  const known = store.places.map((name) => h("option", { value: name }));
  return [input, [field(label, input), h("datalist", { id: "places" }, known)]];
}

export function move(seen) {
  const [place, control] = placeField("To");
  const advice = "Choose a place, or name a new one such as projects / shop. Type home for none.";
  const act = () => {
    if (!place.value.trim()) throw new Error("Name the place.");
    return changeMany(seen, "move", place.value);
  };
  place.placeholder = "";
  const title = `Move ${counted(Object.keys(seen).length)}`;
  return ask(title, [h("p", {}, advice), control], { label: "Move", act });
}

async function write(route, request, verb) {
  const { memory, outcome, notes, undo: span } = await inTurn(() => call(route, request));
  const isNew = span.start !== span.end;
  const opening = { stored: verb, quarantined: "Quarantined" }[outcome] ?? "Confirmed";
  const deed = isNew && Object.assign(newDeed(), { wrote: memory.id });
  if (deed) announce(deed, span, `${opening} ${gist(memory)}`, notes.join(" "));
  else toast(notes.join(" "));
  return memory;
}

async function editing(title, content, label, act) {
  const hint = h("p.muted", {}, "Ctrl+Enter saves.");
  const memory = await ask(title, [content, hint], { label, act });
  if (!memory) return;
  go({ m: memory.id });
  changed(true);
}

const editor = (text) => h("textarea", { rows: 7, dir: "auto", spellcheck: "false" }, text);

export function remember() {
  const { scope, who } = here().params;
  const [text, kind] = [editor(""), h("input", { placeholder: "note" })];
  const [place, control] = placeField("Place", placeName(scope ?? who?.replace(/^home$/, "")));
  const details = h("div.controls", {}, control, field("Kind", kind));
  return editing("New memory", [field("Text", text), details], "Remember", () => {
    if (!text.value.trim()) throw new Error("Write something to remember.");
    const request = { text: text.value, place: place.value, kind: kind.value };
    return write("remember", request, "Remembered");
  });
}

/** It opens at once, or what is typed next would run as shortcuts. */
function correct(memory) {
  const text = editor(memory.text);
  text.readOnly = !memory.is_whole;
  if (text.readOnly) {
    const fill = (found) =>
      Object.assign(text, { defaultValue: found.memory.text, readOnly: false });
    call("memory", { id: memory.id }).then(fill, complain);
  }
  const lead = h(
    "p",
    {},
    "The new wording takes this one's place. The old one stays in its history.",
  );
  return editing("Correct this memory", [lead, field("Text", text)], "Save", () => {
    if (text.readOnly) throw new Error("Its whole text has not come yet.");
    if (!text.value.trim()) throw new Error("Write the new wording, or forget the memory instead.");
    return write("correct", { id: memory.id, text: text.value }, "Corrected to");
  });
}

export async function erase(ids) {
  const list = h("div", {}, h("p.muted", {}, "Finding everything that will go…"));
  const entry = ({ text, kind, scope, state }) => {
    const where = [kind, placeName(scope), state !== "active" && state].filter(Boolean);
    return h("li", {}, h("p.text", {}, text), h("p.byline", {}, where.join(" · ")));
  };
  const ready = queue
    .then(() => call("erasable", { ids }))
    .then((doomed) => {
      const more = doomed.length > ids.length && ", counting other versions and what was derived";
      const all = { tabindex: 0, "aria-label": "What will be erased" };
      const lead = [counted(doomed.length), " will be destroyed on disk", more, ". "];
      const warning = h("strong", {}, "This cannot be undone.");
      put(list, h("p", {}, lead, warning), h("ol.doomed", all, doomed.map(entry)));
      return doomed.map(({ id }) => id);
    });
  const act = async () => {
    const listed = await ready;
    return inTurn(() => call("erase", { ids, listed }));
  };
  const erasure = await ask("Erase for good?", list, {
    label: "Erase",
    act,
    tone: "danger",
    ready,
  });
  if (!erasure) return;
  undoable.length = 0; // their notices may quote it
  put(document.getElementById("toasts"));
  selection.clear();
  sessionStorage.removeItem("query");
  go({ m: null });
  changed(true);
  const done = `Erased ${counted(erasure.ids.length)}.`;
  const remains = whatRemains(erasure);
  toast(done);
  if (remains.length) await ask(done, remains);
}

function whatRemains({ unreached, sources, also_in, predecessors, beyond_reach }) {
  const link = ({ id, text }) => {
    const element = opener("text.clamped", id, text);
    element.addEventListener("click", () => element.closest("dialog").close());
    return element;
  };
  const bullet = (content) => h("li", {}, content);
  return [
    ["A copy may remain here. Palace will try again:", unreached],
    ["A trace may remain here, where Palace has no means to clear it:", beyond_reach],
    ["It came from here, which is not Palace's to change:", sources],
    ["These share a sentence with it, and were kept:", also_in.map(link)],
    ["It had replaced these, which stay in the history:", predecessors.map(link)],
  ]
    .filter(([, items]) => items.length)
    .map(([lead, items]) => [h("p", {}, lead), h("ul.bullets", {}, items.map(bullet))]);
}

/** What can be done to it now, each as a label, a key and a function. */
export function offers(memory) {
  if (memory.linked) return [];
  if (isSpent(memory)) return deedOn(memory) ? [["Undo", "R", deedOn(memory).undo]] : [];
  const isCurrent = ["active", "archived"].includes(memory.state);
  const isWorded = isCurrent && !RECORDS.includes(memory.kind);
  const isOldRevision = memory.state === "superseded" && memory.revision;
  const offer = (label, key) => [label, key, () => change(memory, label.toLowerCase())];
  return [
    isCurrent && offer(memory.pinned ? "Unpin" : "Pin", "P"),
    isWorded && ["Correct", "C", () => correct(memory)],
    isWorded && ["Move", "M", () => move({ [memory.id]: memory.stamp })],
    !["active", "quarantined"].includes(memory.state) && !isOldRevision && offer("Restore", "R"),
    memory.state !== "forgotten" && offer("Forget", "F"),
    ["Erase", "E", () => erase([memory.id])],
  ].filter(Boolean);
}
