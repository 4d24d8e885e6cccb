import * as z from "zod";
import { project } from "../views.ts";
import { displayName, field, nonBlank, nothing, type Operation, path } from "./define.ts";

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
