// The JSON API from TypeScript, with no client library. Start `palace serve`, then run:
//   TOKEN=$(palace token create my-app --app) node examples/service/chat.mts
// Before Node 22.18, write `npx tsx` for `node`.

type Block = { text: string; memories: { id: string; text: string }[] }

const server = process.env.URL ?? "http://127.0.0.1:8765"

async function palace<Reply>(method: string, user: string, route: string, body?: object) {
  const response = await fetch(`${server}/v1/users/${encodeURIComponent(user)}${route}`, {
    method,
    headers: { Authorization: `Bearer ${process.env.TOKEN}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  })
  if (!response.ok) throw new Error(`${response.status} ${await response.text()}`)
  return (await response.json()) as Reply
}

/** Call your own model here, with `memory` at the end of its system prompt. */
async function model(memory: string, prompt: string): Promise<string> {
  console.log(`${memory}\n> ${prompt}`)
  return "Certainly."
}

async function chat(user: string, session: string, prompt: string) {
  const memory = await palace<Block>("POST", user, "/context", { session, prompt })
  const reply = await model(memory.text, prompt)
  const messages = [
    { role: "user", text: prompt },
    { role: "assistant", text: reply },
  ]
  await palace("POST", user, "/turns", { session, messages })
}

await chat("ada@example.com", "monday", "I am allergic to peanuts.")
await chat("ada@example.com", "friday", "Order me some Thai food")
console.log(await palace("DELETE", "ada@example.com", ""))
