// The trace: the data that html.c writes, and the objects that the views make of it.
/* exported readTrace */

/**
 * Times are in nanoseconds. Rows are arrays, to keep the page small, and those of a tree come in
 * the order of a depth-first walk.
 *
 * @typedef {[index: number, name: string, fullName: string, module: string, file: string,
 *     line: number, isLibrary: number, ...statistics: number[]]} FunctionRow
 * @typedef {[fn: number, depth: number, calls: number, total: number, self: number]} PathRow
 * @typedef {[fn: number, depth: number, start: number, duration: number, stopped: number,
 *     callsInside: number, args: string, result: string, remark?: string]} CallRow
 * @typedef {[pid: number, tid: number, calls: number, name: string, rows: CallRow[]]} TrackRow
 *
 * @typedef {object} Facts
 * @property {string} command
 * @property {string} ending
 * @property {string[]} notes
 * @property {number} recordedCalls Before the filters.
 * @property {number} lostEvents
 * @property {number} calls After the filters, with the frames that were already open.
 * @property {number} marks
 * @property {number} tooDeep The calls below `mostDepth`.
 * @property {number} mostDepth
 * @property {number} leastNs Every call that took this long is here.
 * @property {number} firstCalls And so are this many from the start.
 * @property {number} pathCount
 * @property {number} unmergedCalls The calls on paths beyond `pathCount`.
 *
 * @typedef {Facts & {functions: FunctionRow[], paths: PathRow[], tracks: TrackRow[]}} Data
 */

/**
 * @typedef {object} Traced A function.
 * @property {string} name
 * @property {string} fullName
 * @property {string} place Its module, file and line.
 * @property {boolean} isLibrary
 * @property {number} hue
 * @property {number[]} statistics Total, self, calls; and if known min, mean, p50, p99 and max.
 *
 * @typedef {object} Path A node of the flame graph, laid out from `start` to `end`.
 * @property {Traced} fn
 * @property {number} depth
 * @property {number} start
 * @property {number} end
 * @property {number} calls
 * @property {number} self
 *
 * @typedef {object} Call Or, with no `fn`, a mark or a whole track, which `args` describes.
 * @property {Traced | undefined} fn
 * @property {number} depth -1 for a track.
 * @property {number} start
 * @property {number} end
 * @property {number} duration Less the time that it stood still for the tracer.
 * @property {string} args
 * @property {string} result
 * @property {string} remark
 * @property {number} leftOut How many calls inside it are missing, but for those inside `callees`.
 * @property {Call | undefined} caller
 * @property {Call[]} callees
 *
 * @typedef {{root: Call, calls: Call[]}} Track
 * @typedef {{facts: Facts, functions: Traced[], paths: Path[], tracks: Track[]}} Trace
 */

/** A few hues that go together, so that a name keeps its colour from trace to trace. */
const HUES = [20, 42, 64, 86, 120, 155, 185, 215, 245, 275, 305];

/** @param {string} name */
function hueOf(name) {
    let hash = 0;
    for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
    return HUES[(hash >>> 8) % HUES.length];
}

/** @param {FunctionRow[]} rows */
function readFunctions(rows) {
    /** @type {Map<number, Traced>} */
    const byIndex = new Map();
    for (const [index, name, fullName, module, file, line, isLibrary, ...statistics] of rows) {
        byIndex.set(index, {
            name,
            fullName: fullName || name,
            place: file ? `${module}  ${file}:${line}` : module,
            isLibrary: Boolean(isLibrary),
            hue: hueOf(name),
            statistics,
        });
    }
    return byIndex;
}

/**
 * @param {PathRow[]} rows
 * @param {Map<number, Traced>} functions
 * @returns {Path[]}
 */
function readPaths(rows, functions) {
    // By depth: where the next path starts, and where its caller ends.
    const room = [{ next: 0, limit: Infinity }];
    return rows.map(([index, depth, calls, total, self]) => {
        const start = room[depth - 1].next;
        const end = Math.min(start + total, room[depth - 1].limit);
        room[depth - 1].next = end;
        room[depth] = { next: start, limit: end };
        const fn = /** @type {Traced} */ (functions.get(index));
        return { fn, depth: depth - 1, start, end, calls, self };
    });
}

/**
 * @param {CallRow} row
 * @param {Traced | undefined} fn
 * @param {Call | undefined} caller
 * @returns {Call}
 */
function readCall([, depth, start, duration, stopped, inside, args, result, remark], fn, caller) {
    if (caller && fn) caller.leftOut -= 1 + inside;
    return {
        fn, depth, start, duration, args, result, caller,
        end: start + duration + stopped,
        remark: remark ?? "",
        leftOut: inside,
        callees: [],
    };
}

/**
 * @param {TrackRow} row
 * @param {Map<number, Traced>} functions
 * @returns {Track}
 */
function readTrack([pid, tid, count, name, rows], functions) {
    const who = tid === pid ? `process ${pid}` : `${tid ? `thread ${tid} of ` : ""}process ${pid}`;
    const title = name ? `${name} · ${who}` : who;
    const root = readCall([-1, -1, 0, 0, 0, count, title, ""], undefined, undefined);
    const open = [root];
    const calls = rows.map((callRow) => {
        const [index, depth] = callRow;
        const call = readCall(callRow, functions.get(index), open[depth]);
        open[depth].callees.push(call);
        open[depth + 1] = call;
        return call;
    });
    return { root, calls };
}

/**
 * @param {string} json
 * @returns {Trace}
 */
function readTrace(json) {
    const { functions, paths, tracks, ...facts } = /** @type {Data} */ (JSON.parse(json));
    const byIndex = readFunctions(functions);
    return {
        facts,
        functions: [...byIndex.values()],
        paths: readPaths(paths, byIndex),
        tracks: tracks.map((row) => readTrack(row, byIndex)),
    };
}
