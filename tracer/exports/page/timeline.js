// The timeline: a lane for each thread or coroutine, with its calls where they happened.
/* exported timelineView */

/**
 * @param {Trace} trace
 * @param {(call: Call) => void} showInTree
 * @returns {View & {reveal: (call: Call) => void}}
 */
function timelineView(trace, showInTree) {
    const lanes = trace.tracks.map(({ root, calls }) => ({ title: root.args, boxes: calls }));
    /** @type {Chart<Call>} */
    const chart = new Chart(lanes, {
        hint: "Double-click a call, or Ctrl+scroll, to zoom · drag to move · keys W A S D",
        text: callText,
        describe: describeCall,
        isIncomplete: (call) => call.leftOut > 0,
        choose(call) {
            if (!call) return showDetails([]);
            showDetails(describeCall(call), button("Show in tree", () => showInTree(call)));
        },
    });
    chart.canvas.addEventListener("dblclick", () => {
        if (chart.chosen) chart.zoomTo(chart.chosen, 0.05);
    });

    /** @param {Call} call */
    function reveal(call) {
        chart.choose(call);
        chart.zoomTo(call, 0.5);
        chart.scrollTo(call);
    }

    const matches = new Matches(reveal);
    return {
        element: chart.element,
        coverage: describeCoverage(trace, " (dotted lines)"),
        draw: () => chart.draw(),
        search: (query) => matches.replace(chart.search(query)),
        nextMatch: (step) => matches.advance(step),
        reveal,
    };
}
