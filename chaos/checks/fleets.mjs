// Each node starts once, in its place in the graph, and its work is on its branch.
import { answerTo } from "../jobs.mjs";
import { checkExecutions, isKill, isLoss, isLostTwice, sum } from "./deaths.mjs";
import { checkDelivery } from "./messages.mjs";

function* checkNodes({ fleet: { nodes, failures, retries }, deliveries }) {
  for (const { id, number, report, file } of nodes) {
    const timesIn = (list) => list.filter(({ node }) => node === id).length;
    yield* checkDelivery({ number, deaths: timesIn(failures), retries: timesIn(retries) }, deliveries);
    if (report !== answerTo(number)) yield `node ${id} has the report "${report}"`;
    if (file !== `${id}\n`) yield `the file of node ${id} is not on its branch`;
  }
  const arrivals = deliveries.map(({ number }) => number);
  const { number: last } = nodes.at(-1);
  if (arrivals.slice(arrivals.indexOf(last)).some((number) => number !== last))
    yield "a node began before its needs ended";
}

export function* checkFleet(story) {
  const { nodes, failures, retries, askIds, gates, taskCount, strikes, rescueRefs } = story.fleet;
  yield* checkNodes(story);
  yield* checkExecutions("the gate", gates);
  const [ofGate, ofAgents] = [true, false].map((isGate) => failures.filter(({ node }) => (node === "gate") === isGate));
  const gateStrikes = sum(gates.map((gate) => gate.strikes));
  for (const { message } of ofGate) if (!isLostTwice(message, gateStrikes)) yield `the gate failed with: ${message}`;
  for (const { node, message } of ofAgents) if (!isKill(message)) yield `node ${node} failed with: ${message}`;
  if (ofAgents.length > strikes) yield `nodes failed ${ofAgents.length} times, after ${strikes} kills`;
  if (gates.length > 1 + ofGate.length || gates.length === 0) yield `the gate was run ${gates.length} times`;
  for (const { node, error } of retries) if (isLoss(error)) yield `recover --all did not bring node ${node} back`;
  const owedTasks = nodes.length + retries.filter(({ node }) => node !== "gate").length;
  if (taskCount !== owedTasks) yield `the run had ${taskCount} tasks, and should have had ${owedTasks}`;
  if (askIds.length !== 1) yield `the human gate asked ${askIds.length} times`;
  for (const ref of rescueRefs) yield `work was left uncommitted, and is in ${ref}`;
}
