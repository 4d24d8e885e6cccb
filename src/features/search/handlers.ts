import type { Handlers } from "../../contract/handler.ts";
import type { SearchHit } from "../../contract/operations/reading.ts";
import type { Task } from "../../core/task/task.ts";
import { pacer } from "../../helpers/concurrency.ts";
import { isWanted, PIECES_WITH_ITEMS } from "../../store/conversation.ts";
import type { Database } from "../../store/database.ts";
import type { Services } from "../../tasks/index.ts";
import { excerptAround, holdsAll, type Indexer, trigramQuery, wordsIn } from "./indexer.ts";

const PAGE = 200;
const CATCH_UP_MS = 1000;

interface Candidate {
  id: number;
  taskId: string;
  itemId: string;
  text: string;
}

/** Newest first. Without a query, every text is a candidate. */
function candidatesBefore(database: Database, query: string, beforeId: number): Candidate[] {
  const select = "SELECT id, task_id AS taskId, item_id AS itemId, text FROM search_texts";
  if (!query) return database.all(`${select} WHERE id < ? ORDER BY id DESC LIMIT ${PAGE}`, beforeId);
  const matches = `SELECT rowid FROM search_index WHERE search_index MATCH ? AND rowid < CAST(? AS INTEGER)
    ORDER BY rowid DESC LIMIT ${PAGE}`;
  return database.all(`${select} WHERE id IN (${matches}) ORDER BY id DESC`, query, beforeId);
}

const isStillShown = (database: Database, { id }: Candidate): boolean =>
  database.first(`SELECT 1 FROM ${PIECES_WITH_ITEMS} WHERE p.id = ? AND ${isWanted({})}`, id) !== undefined;

async function* hitsFor(
  { records: { database, tasks } }: Services,
  words: string[],
  projectId: string | undefined,
  signal: AbortSignal,
): AsyncGenerator<SearchHit> {
  const [longest] = words.toSorted((one, other) => other.length - one.length);
  if (!longest) return;
  const [query, pace] = [trigramQuery(words), pacer()];
  const isInProject = (task: Task | undefined): task is Task => !!task && (!projectId || task.projectId === projectId);
  for (const taskId of tasks.idsWithNameHolding(longest)) {
    await pace();
    const task = tasks.get(taskId);
    if (isInProject(task) && holdsAll(task.name, words))
      yield { taskId, taskName: task.name, itemId: null, excerpt: task.name };
  }
  for (let before: number | undefined = Number.MAX_SAFE_INTEGER; before !== undefined; ) {
    const page = candidatesBefore(database, query, before);
    for (const candidate of page) {
      await pace();
      const { taskId, itemId } = candidate;
      const text: string = JSON.parse(candidate.text);
      const task = holdsAll(text, words) && isStillShown(database, candidate) ? tasks.get(taskId) : undefined;
      if (!isInProject(task)) continue;
      yield { taskId, taskName: task.name, itemId, excerpt: excerptAround(text, longest) };
    }
    before = page[PAGE - 1]?.id;
    signal.throwIfAborted();
  }
}

export const searchHandlers = (services: Services, indexer: Indexer): Handlers<"search"> => ({
  async search({ words, project, limit }, { signal }) {
    const projectId = project && services.projects.find(project).id;
    await indexer.catchUp(CATCH_UP_MS);
    const indexing = indexer.isBehind;
    const hits: SearchHit[] = [];
    for await (const hit of hitsFor(services, wordsIn([words].flat().join(" ")), projectId, signal)) {
      if (hits.push(hit) === limit) break;
    }
    return { hits, indexing };
  },
});
