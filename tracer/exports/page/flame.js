// The flame graph: every call of the trace, merged by its path, with the longest on the left.
/* exported flameView */

/** @param {Trace} trace */
function describeFlameCoverage({ facts, paths }) {
    const sentences = [
        `All ${countOf(facts.calls, "call")}, merged by path; width is total time.`,
        paths.length < facts.pathCount &&
            `Showing ${formatCount(paths.length)} of ${countOf(facts.pathCount, "path")}: the ` +
                `shortest, and any deeper than ${facts.mostDepth} levels, are left out.`,
        facts.unmergedCalls &&
            `The time of ${countOf(facts.unmergedCalls, "call")} on further paths counts as ` +
                "their callers' own.",
    ];
    return sentences.filter(Boolean).join(" ");
}

/**
 * The time under any of the paths, which are in order of their starts.
 * @param {Path[]} paths
 */
function timeCovered(paths) {
    let [total, reached] = [0, 0];
    for (const { start, end } of paths) {
        total += Math.max(0, end - Math.max(start, reached));
        reached = Math.max(reached, end);
    }
    return total;
}

/**
 * @param {Trace} trace
 * @returns {View}
 */
function flameView(trace) {
    const whole = timeCovered(trace.paths);

    /** @param {Path} path */
    function describe({ fn, start, end, self, calls }) {
        const facts = [
            `${formatDuration(end - start)} (${formatShare(end - start, whole)})`,
            `self ${formatDuration(self)}`,
            countOf(calls, "call"),
            fn.place,
        ];
        return [
            element("div", "code", nameOf(fn, "", fn.fullName)),
            element("div", "faint", facts.join(" · ")),
        ];
    }

    /** @type {Chart<Path>} */
    const chart = new Chart([{ title: "", boxes: trace.paths }], {
        hint: "Click a function to zoom in on it",
        text: (path) => path.fn.name,
        describe,
        choose(path) {
            showDetails(path ? describe(path) : []);
            if (path) chart.zoomTo(path, 0);
        },
    });
    return {
        element: chart.element,
        coverage: describeFlameCoverage(trace),
        draw: () => chart.draw(),
        search: (query) => `${formatShare(timeCovered(chart.search(query)), whole)} of the time`,
    };
}
