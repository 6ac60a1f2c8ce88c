// Numbers, dates and names as a reader wants them.

import { store } from "./api.js";

export const number = (value) => value.toLocaleString("en");
export const capital = (word) => word.charAt(0).toUpperCase() + word.slice(1);

export function counted(value, one = "memory", many = "memories") {
  return `${number(value)} ${value === 1 ? one : many}`;
}

const formats = new Map(); // making one takes far longer than using it

/** A moment is shown in the palace's zone, as the command line shows it. A bare day has none. */
export function dated(iso, options = { dateStyle: "medium" }) {
  const zoned = { ...options, timeZone: iso.length === 10 ? "UTC" : store.zone };
  const name = JSON.stringify(zoned);
  try {
    if (!formats.has(name)) formats.set(name, new Intl.DateTimeFormat(undefined, zoned));
  } catch {
    formats.set(name, new Intl.DateTimeFormat(undefined, options)); // a zone that this browser lacks
  }
  const moment = new Date(iso);
  return isNaN(moment) ? iso : formats.get(name).format(moment);
}

export const timed = (iso) => dated(iso, { dateStyle: "medium", timeStyle: "short" });

export function placeName(scope) {
  const unescaped = (segment) => {
    try {
      return decodeURIComponent(segment);
    } catch {
      return segment; // a % that is no escape
    }
  };
  if (scope === "home") return "“home”"; // which is not the root
  return scope ? scope.split("/").map(unescaped).join(" / ") : "home";
}

/** The first words of a memory, to name it by. */
export function gist({ text }) {
  const letters = [...text.slice(0, 300).replace(/\s+/g, " ").trim()];
  return `“${letters.slice(0, 60).join("").trimEnd()}${letters.length > 60 ? "…" : ""}”`;
}

const WRITERS = { person: "you", agent: "an agent", system: "Palace", import: "an import" };

export const writer = (actor) => WRITERS[actor];

/** "injection:forged_role" is "Injection: forged role". */
export const flagName = (flag) => capital(flag.replaceAll("_", " ").replace(":", ": "));

export function period(first, last) {
  return dated(first) === dated(last) ? dated(first) : `${dated(first)} to ${dated(last)}`;
}

export function sourceName({ source, lines }, whole = false) {
  const name = whole ? source : source.split(/[\\/]/).filter(Boolean).at(-1);
  return lines ? `${name}:${lines[0]}–${lines[1]}` : name;
}
