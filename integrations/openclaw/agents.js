// OpenClaw keeps its agents' memories apart, so each has a wing of its own.

// The id of the run's agent, or "" for the default agent.
export function otherAgentOf(context, pluginConfig, config) {
  const agent = context.agentId ?? /^agent:([^:]+):/.exec(context.sessionKey ?? "")?.[1] ?? "";
  const defaultAgent = pluginConfig.defaultAgent ?? findDefaultAgent(config.agents ?? {});
  return agent.toLowerCase() === defaultAgent.toLowerCase() ? "" : agent.toLowerCase();
}

// With a hyphen, an agent called `groups` would be given the wing of other people's words.
export function wingOf(wing, agent) {
  return agent ? `${wing}:${agent}` : wing;
}

// For a plugin that was set up by hand, and not by `palace install`.
function findDefaultAgent({ entries, list = [], defaults }) {
  const agents = entries ? Object.entries(entries).map(([id, agent]) => ({ ...agent, id })) : list;
  const marked = agents.find((agent) => agent.default)?.id ?? defaults?.systemAgent?.agentId;
  return marked ?? (agents.find((agent) => agent.id === "main") ?? agents[0])?.id ?? "main";
}
