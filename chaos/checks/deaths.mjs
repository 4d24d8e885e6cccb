// How Cockpit words the kills, and how often a kill lets a script run.

/** A reboot or a killed keeper. */
export const isLoss = (message) => message.includes("was lost: its keeper");

/** An agent's wrapper may die first and leave its input closed. */
export const isKill = (message) => isLoss(message) || /was killed by SIGKILL|closed its input/.test(message);

/** A script is started again once in a daemon's life, so it takes two kills to fail it. */
export const isLostTwice = (message, strikes) => strikes >= 2 && /lost its keeper process/.test(message);

export function* checkExecutions(what, executions) {
  for (const { folder, starts, strikes } of executions) {
    if (starts > 1 + strikes) yield `${what} in ${folder} started ${starts} times, with ${strikes} kills`;
  }
}

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
