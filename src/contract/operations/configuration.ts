import * as z from "zod";
import { type Ability, abilityNames } from "../abilities.ts";
import { limits } from "../limits.ts";
import { facts, modelChoice, project } from "../views.ts";
import { displayName, field, flag, identifier, longText, nonBlank, nothing, type Operation, path } from "./define.ts";

const oneAgent = z.strictObject({ id: field(identifier, "The agent's id", { positional: true, value: "AGENT" }) });

const agent = z.object({
  id: z.string(),
  name: z.string(),
  command: z.array(z.string()),
  enabled: z.boolean(),
  installed: z.boolean(),
  version: z.string().nullable(),
  signedIn: z.boolean().nullable(),
  advice: z.string().nullable().describe("What to do before it can be used"),
  adviceFacts: facts,
  abilities: z.array(z.enum(Object.keys(abilityNames) as Ability[])),
});

const oneSetting = z.strictObject({ key: field(nonBlank, "The setting's name", { positional: true, value: "KEY" }) });
const setting = z.object({ key: z.string(), value: z.unknown() });

const onePrompt = z.strictObject({ name: field(identifier, "The prompt's name", { positional: true, value: "NAME" }) });
const systemPrompt = z.object({ name: z.string(), text: z.string() });

export const configuration = {
  "agents.list": {
    summary: "List the agents, with their version, sign-in and abilities",
    example: "agents list",
    input: z.strictObject({ quick: flag("Do not start the agents; leaves out version and sign-in") }),
    output: z.array(agent),
    usesEnvironment: true,
    tool: true,
  },
  "agents.models": {
    summary: "List an agent's models, with their efforts and service tiers",
    example: "agents models codex",
    input: oneAgent,
    output: z.array(modelChoice),
    usesEnvironment: true,
    tool: true,
  },
  "agents.add": {
    summary: "Add an agent that speaks the Agent Client Protocol",
    example: "agents add qwen -- qwen --acp",
    input: oneAgent.extend({
      command: field(z.array(z.string()).min(1), "Its program and arguments, after --", {
        positional: true,
        value: "COMMAND",
        commandWords: true,
      }),
    }),
    output: agent,
    changes: true,
    usesEnvironment: true,
  },
  "agents.install": {
    summary: "Install OpenCode, which Cockpit Agent runs on, under Cockpit's home",
    example: "agents install cockpit",
    input: z.strictObject({ id: field(z.enum(["cockpit"]), "The agent's id", { positional: true, value: "AGENT" }) }),
    output: agent,
    changes: true,
    usesEnvironment: true,
  },
  "agents.remove": {
    summary: "Remove an added agent",
    example: "agents remove qwen",
    input: oneAgent,
    output: z.object({ id: z.string() }),
    changes: true,
  },
  "settings.list": {
    summary: "Show every setting",
    example: "settings list",
    input: nothing,
    output: z.record(z.string(), z.unknown()),
  },
  "settings.get": {
    summary: "Show a setting",
    example: "settings get defaultApprovalMode",
    input: oneSetting,
    output: setting,
  },
  "settings.set": {
    summary: "Change a setting",
    example: "settings set idle.parkAfterSeconds 600",
    input: oneSetting.extend({
      value: field(z.unknown(), "The value, as JSON; anything else is taken as a string", {
        positional: true,
        value: "VALUE",
        json: true,
      }),
    }),
    output: setting,
    changes: true,
  },
  "settings.reset": {
    summary: "Return a setting to its default",
    example: "settings reset idle.parkAfterSeconds",
    input: oneSetting,
    output: setting,
    changes: true,
  },
  "settings.update": {
    summary: "Change several settings; if one is refused, none changes",
    example: "",
    input: z.strictObject({
      values: z.record(z.string(), z.unknown()).default({}),
      reset: z.array(z.string()).default([]).describe("The settings that return to their defaults"),
    }),
    output: z.record(z.string(), z.unknown()),
    changes: true,
    routeOnly: true,
  },
  "system-prompt.add": {
    summary: "Store a prompt for --system-prompt, replacing one of the same name",
    example: 'system-prompt add reviewer --text "Review the change; edit nothing."',
    input: onePrompt.extend({ text: longText(nonBlank, "The prompt", "text-file", limits.systemPromptBytes) }),
    output: systemPrompt,
    changes: true,
  },
  "system-prompt.list": {
    summary: "List the stored prompts",
    example: "system-prompt list",
    input: nothing,
    output: z.array(systemPrompt),
  },
  "system-prompt.remove": {
    summary: "Remove a stored prompt; tasks that already use it keep it",
    example: "system-prompt remove reviewer",
    input: onePrompt,
    output: systemPrompt,
    changes: true,
  },
} as const satisfies Record<string, Operation>;

const oneProject = z.strictObject({
  project: field(nonBlank, "A project's id or name", { positional: true, value: "PROJECT" }),
});

const folders = (flag: string, description: string): z.ZodOptional<z.ZodArray<z.ZodString>> =>
  field(z.array(path).optional(), description, { flag, value: "PATH", path: true });

export const projects = {
  "project.create": {
    summary: "Create a project: a named group of folders",
    example: "project create --name Shop --folder ~/repos/shop-web --folder ~/repos/shop-api",
    input: z.strictObject({
      name: field(displayName, "The project's name, which need not be unique", { value: "NAME" }),
      folders: folders(
        "folder",
        "A folder of the project; the first is primary. With none, Cockpit makes an empty one",
      ),
    }),
    output: project,
    changes: true,
    tool: true,
  },
  "project.list": {
    summary: "List projects",
    example: "project list",
    input: nothing,
    output: z.array(project),
    tool: true,
  },
  "project.get": {
    summary: "Show a project",
    example: "project get Shop",
    input: oneProject,
    output: project,
    tool: true,
  },
  "project.update": {
    summary: "Rename a project or change its folders",
    example: "project update Shop --primary-folder ~/repos/shop-api",
    input: oneProject.extend({
      name: field(displayName.optional(), "The new name", { value: "NAME" }),
      primaryFolder: field(path.optional(), "Put this folder first, adding it if need be", {
        value: "PATH",
        path: true,
      }),
      addFolders: folders("add-folder", "Add a folder"),
      removeFolders: folders("remove-folder", "Take a folder out of the project"),
      folders: folders("folder", "Replace all folders, in this order"),
    }),
    output: project,
    changes: true,
    tool: true,
  },
  "project.remove": {
    summary: "Remove a project; its folders and tasks stay",
    example: "project remove Shop",
    input: oneProject,
    output: project,
    changes: true,
    tool: true,
  },
} as const satisfies Record<string, Operation>;
