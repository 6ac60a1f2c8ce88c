// The server's routes, and the address of what the page shows.

const token = new URLSearchParams(location.search).get("token") ?? "";

/** What the last `summary` said. */
export const store = { zone: undefined, today: "", waiting: 0, places: [] };

/** Arguments that are empty are left out. A refusal is thrown, with its `status`. */
export async function call(route, given = {}) {
  const body = JSON.stringify(given, (_, value) => (value === "" ? undefined : value));
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(`/api/${route}`, { method: "POST", headers, body }).catch(() => {
    throw new Error("Palace does not answer. Run `palace ui` again, and open its new address.");
  });
  const reply = await response.json();
  if (!response.ok) throw Object.assign(new Error(reply.error), { status: response.status });
  return reply;
}

/** `#browse?scope=a&m=ID` is a view, its parameters, and the memory that is open beside it. */
export function here(hash = location.hash) {
  const [view, query] = hash.slice(1).split("?");
  return { view, params: Object.fromEntries(new URLSearchParams(query)) };
}

export function address(view, params = {}) {
  const given = Object.entries(params).filter(([, v]) => v != null && v !== "" && v !== false);
  return `#${view}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

/** This view, with some parameters changed. */
export function altered(changes) {
  const { view, params } = here();
  return address(view, { ...params, ...changes });
}

const tell = (name, detail) => dispatchEvent(new CustomEvent(`palace:${name}`, { detail }));

/** It takes effect before the next key. Going from one open memory to another is no new step. */
export function visit(hash) {
  const { view, params } = here(hash);
  const isBeside = address(view, { ...params, m: null }) === altered({ m: null });
  if (isBeside && (here().params.m || !params.m)) history.replaceState(history.state, "", hash);
  else history.pushState(isBeside ? history.state : null, "", hash);
  tell("moved");
}

export const go = (changes) => visit(altered(changes));

/** The store has changed. With `afresh`, what has left the list no longer keeps its place. */
export const changed = (afresh = false) => tell("changed", afresh);

/** Draw the view again, from what it has. */
export const repaint = () => tell("repaint");
