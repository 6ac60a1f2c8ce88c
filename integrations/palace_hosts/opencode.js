// `palace setup opencode` writes this file, and replaces it. It serves OpenCode 1 and 2.
// Each event goes to `palace hook opencode`, named as Claude Code would name it.
import { execFile } from "node:child_process"

const [PROGRAM, ...OPTIONS] = ["palace"]
const TIMEOUT_MS = 30_000
const WORKING_TOOLS = /^(bash|shell|write|edit|multiedit|patch|apply_patch|todowrite)$/

/** Resolves to Palace's answer. It never rejects, so that no failure stops the agent. */
async function hook(event) {
  try {
    const output = await new Promise((resolve, reject) => {
      const options = { timeout: TIMEOUT_MS, windowsHide: true }
      const done = (error, printed) => (error ? reject(error) : resolve(printed))
      const child = execFile(PROGRAM, [...OPTIONS, "hook", "opencode"], options, done)
      child.stdin?.on("error", () => {}).end(JSON.stringify(event))
    })
    return JSON.parse(output || "{}")
  } catch {
    return { systemMessage: "Palace: memory failed. Run `palace doctor` to see why." }
  }
}

/** What both versions share. `find` gives a session's details, and `show` tells the user a line. */
function memory(cwd, find, show) {
  const sessions = new Map()
  let queue = Promise.resolve()

  // One at a time, so that turns are stored in their order.
  function send(session_id, hook_event_name, fields) {
    queue = queue.then(async () => {
      const answer = await hook({ hook_event_name, session_id, cwd, ...fields })
      if (answer.systemMessage) Promise.resolve(answer.systemMessage).then(show).catch(() => {})
      return answer.hookSpecificOutput?.additionalContext ?? ""
    })
    return queue
  }

  return {
    async prompted(id, prompt) {
      if (!sessions.has(id)) {
        const details = await Promise.resolve(id).then(find).catch(() => undefined)
        if (details?.parentID) return "" // a sub-agent's prompt is not the user's
        // A session that has been shown nothing gets the whole wake-up, resumed or not.
        sessions.set(id, { source: "resume" })
      }
      const { source } = sessions.get(id)
      sessions.set(id, {})
      const waking = source && (await send(id, "SessionStart", { source }))
      const recalled = prompt && (await send(id, "UserPromptSubmit", { prompt }))
      return [waking, recalled].filter(Boolean).join("\n\n")
    },
    async used(id, tool_name, tool_input, tool_response, exit_code) {
      if (!sessions.has(id) || !WORKING_TOOLS.test(tool_name)) return ""
      const answer = send(id, "PostToolUse", { tool_name, tool_input, tool_response, exit_code })
      return exit_code ? answer : "" // only a failure has an answer to wait for
    },
    said(id, text) {
      if (sessions.has(id)) sessions.get(id).reply = text
    },
    stopped(id) {
      const last_assistant_message = sessions.get(id)?.reply
      this.said(id, undefined)
      if (last_assistant_message) send(id, "Stop", { last_assistant_message })
    },
    compacted(id) {
      if (sessions.has(id)) sessions.get(id).source = "compact"
    },
    finished: async () => void (await queue),
  }
}

async function version1({ client, directory }) {
  const palace = memory(
    directory,
    async (id) => (await client.session.get({ path: { id } })).data,
    (message) => client.tui.showToast({ body: { message, variant: "info" } }),
  )
  const summaries = new Set()
  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const own = parts.filter((part) => part.type === "text" && !part.synthetic && !part.ignored)
      const text = await palace.prompted(sessionID, own.map((part) => part.text).join("\n\n"))
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}palace` // parts are ordered by id
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },
    "tool.execute.after": async ({ sessionID, tool, args }, result) => {
      const text = await palace.used(sessionID, tool, args, result?.output, result?.metadata?.exit)
      if (text) result.output += `\n\n${text}`
    },
    event: async ({ event: { type, properties } }) => {
      const { info, part, sessionID } = properties ?? {}
      if (type === "message.updated" && info?.summary === true) summaries.add(info.id)
      if (type === "message.part.updated" && part?.type === "text" && part.time?.end) {
        if (!part.synthetic && !summaries.has(part.messageID)) palace.said(part.sessionID, part.text)
      }
      if (type === "session.idle") palace.stopped(sessionID)
      if (type === "session.compacted") palace.compacted(sessionID)
    },
    dispose: palace.finished,
  }
}

async function version2(context) {
  if (!context.session) return // version 1 calls this too
  const palace = memory(context.location.directory, (sessionID) => context.session.get({ sessionID }))
  // Kept with the prompt and out of sight, so that every later request has it in the same place.
  await context.session.hook("prompt", async (event) => {
    const text = await palace.prompted(event.sessionID, event.prompt.text)
    if (text) event.metadata = { ...event.metadata, palace: text }
  })
  await context.session.hook("context", (request) => {
    for (const { metadata, content } of request.messages) {
      if (metadata?.palace) content.push({ type: "text", text: metadata.palace })
    }
  })
  await context.tool.hook("execute.after", async ({ sessionID, tool, input, result }) => {
    if (!Array.isArray(result?.content)) return
    const text = await palace.used(sessionID, tool, input, result.content[0]?.text, result.metadata?.exit)
    if (text) result.content.push({ type: "text", text })
  })
  // A private server is ended as soon as it is idle, and only this hook is waited for.
  const idle = async ({ sessionID }) => {
    await new Promise((resolve) => setTimeout(resolve)) // for the reply's event to arrive
    palace.stopped(sessionID)
    await palace.finished()
  }
  await context.session.hook("experimental.idle", idle).catch(() => {})
  const follow = async () => {
    for await (const { type, data } of context.event.subscribe()) {
      if (type === "session.text.ended") palace.said(data.sessionID, data.text)
      if (type === "session.execution.succeeded") palace.stopped(data.sessionID)
      if (type === "session.compaction.ended") palace.compacted(data.sessionID)
    }
  }
  follow().catch(() => {})
  return palace.finished
}

export default { id: "palace", server: version1, setup: version2 }
