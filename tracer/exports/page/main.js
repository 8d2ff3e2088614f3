// The frame around the views: the heading, the tabs, the search box and the theme.

const trace = readTrace(byId("trace").textContent ?? "");
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/**
 * A tab, whose view is made when it is first shown.
 * @template {View} Kind
 * @param {string} id Also the fragment of the page's address.
 * @param {string} title
 * @param {() => Kind} make
 */
function addTab(id, title, make) {
    /** @type {Kind | undefined} */
    let view;
    const tab = button(title, show);
    tab.id = `tab-${id}`;
    tab.role = "tab";
    byId("tabs").append(tab);

    function show() {
        view ??= make();
        for (const other of byId("tabs").children) other.ariaSelected = String(other === tab);
        history.replaceState(null, "", `#${id}`);
        showView(view);
        return view;
    }
    return show;
}

/** @type {View | undefined} */
let shownView;

/** @param {View} view */
function showView(view) {
    // Hidden, not removed, so that it stays scrolled to where it was.
    if (shownView) shownView.element.hidden = true;
    if (!view.element.isConnected) byId("view").append(view.element);
    view.element.hidden = false;
    shownView = view;
    byId("coverage").textContent = view.coverage;
    showDetails([]);
    search();
    focusView();
}

/** Gives the keys to the view. */
function focusView() {
    const scroller = shownView?.element.querySelector(".scroller");
    if (scroller instanceof HTMLElement) scroller.focus();
}

function search() {
    const found = shownView?.search(searchBox.value.toLowerCase()) ?? "";
    byId("matches").textContent = searchBox.value && found;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
    const isOnButton = event.target instanceof HTMLButtonElement;
    if (event.key === "Enter" && !isOnButton && searchBox.value && shownView?.nextMatch) {
        byId("matches").textContent = shownView.nextMatch(event.shiftKey ? -1 : 1);
    } else if (event.key === "/" && event.target !== searchBox) {
        event.preventDefault();
        searchBox.select();
    } else if (event.key === "Escape") {
        searchBox.value = "";
        search();
        focusView();
    }
}

/** @param {boolean} isDark */
function setTheme(isDark) {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    shownView?.draw();
}

/** @param {Trace} trace */
function describeRun({ facts, functions }) {
    document.title = `${facts.command} – calltap`;
    byId("command").textContent = byId("command").title = facts.command;
    const counts = [countOf(facts.calls, "call"), countOf(functions.length, "function")];
    byId("facts").textContent = [...counts, facts.ending].filter(Boolean).join(" · ");
    const notes = [
        facts.calls < facts.recordedCalls &&
            `This is a part of the run, which made ${countOf(facts.recordedCalls, "call")}.`,
        !facts.recordedCalls && !facts.calls && "The trace holds no calls.",
        facts.lostEvents &&
            `${countOf(facts.lostEvents, "event was", "events were")} lost while the trace was ` +
                "recorded, so calls are missing.",
        ...facts.notes,
    ];
    for (const note of notes) {
        if (note) byId("notes").append(element("li", "", note));
    }
}

const showFlame = addTab("flame", "Flame graph", () => flameView(trace));
/** @type {() => ReturnType<typeof timelineView>} */
const showTimeline = addTab("timeline", "Timeline", () =>
    timelineView(trace, (call) => showTree().reveal(call)));
/** @type {() => TreeView} */
const showTree = addTab("tree", "Call tree", () =>
    new TreeView(trace, (call) => showTimeline().reveal(call)));
addTab("report", "Report", () => reportView(trace));

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
darkScheme.addEventListener("change", () => setTheme(darkScheme.matches));
byId("theme").addEventListener("click", () =>
    setTheme(document.documentElement.dataset.theme !== "dark"));
searchBox.addEventListener("input", search);
document.addEventListener("keydown", onKey);

setTheme(darkScheme.matches);
describeRun(trace);
const wantedTab = document.getElementById(`tab-${location.hash.slice(1)}`);
if (wantedTab) wantedTab.click();
else showFlame();
