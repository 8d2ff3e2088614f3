// Reads Chrome trace events with the importer of Chrome's own DevTools.
import * as engine from "@paulirish/trace_engine";

/**
 * @param {import("@paulirish/trace_engine").Types.Events.Event[]} events
 * @returns {Promise<{pid: number, tid: number, name: string | null, calls: unknown[]}[]>}
 *     Each call is [depth, name, arguments], in the order in which they began.
 */
export async function readThreads(events) {
    const model = engine.TraceModel.Model.createWithAllHandlers();
    await model.parse(events);
    const renderer = model.parsedTrace()?.data.Renderer;
    return [...(renderer?.processes ?? [])].flatMap(([pid, process]) =>
        [...process.threads].map(([tid, thread]) => ({
            pid,
            tid,
            name: thread.name,
            calls: thread.entries
                .filter((entry) => entry.ph === "X")
                .map((entry) => [renderer?.entryToNode.get(entry)?.depth, entry.name, entry.args]),
        })));
}
