// What the views share. Text from the trace only ever becomes a text node, never markup.
/* exported button, byId, callText, countOf, describeCall, describeCoverage, formatDuration,
   formatShare, nameOf, numberCell, showDetails, showTooltip, Matches, RowList */

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {string} coverage What it shows of the trace, and what it leaves out.
 * @property {() => void} draw
 * @property {(query: string) => string} search Takes lower case, and says what it found.
 * @property {(step: number) => string} [nextMatch]
 */

/** @param {string} id */
function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
}

/**
 * @param {string} text
 * @param {() => void} action
 */
function button(text, action) {
    const made = element("button", "", text);
    made.addEventListener("click", action);
    return made;
}

/** @param {number} count */
function formatCount(count) {
    return count.toLocaleString("en-US");
}

/**
 * @param {number} count
 * @param {string} noun
 */
function countOf(count, noun, plural = `${noun}s`) {
    return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

/**
 * @param {number} ns
 * @param {number} [resolution] In nanoseconds: there are just enough decimals to show it.
 */
function formatDuration(ns, resolution) {
    const power = Math.min(3, Math.floor(Math.log10(Math.max(ns, 1)) / 3));
    const unit = 1000 ** power;
    const decimals = Math.ceil(Math.log10(unit / (resolution ?? Math.max(ns, 1) / 100)) - 1e-9);
    const digits = (ns / unit).toFixed(Math.max(0, Math.min(decimals, 3 * power)));
    return `${digits} ${["ns", "µs", "ms", "s"][power]}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
    return `${(whole ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/**
 * A number with a bar behind it.
 * @param {string} text
 * @param {number} share From 0 to 1.
 */
function numberCell(text, share) {
    const cell = element("span", "number share", text);
    cell.style.setProperty("--share", formatShare(share, 1));
    return cell;
}

/**
 * @param {string} text
 * @param {string} query
 * @returns {(Node | string)[]}
 */
function highlight(text, query) {
    const at = query ? text.toLowerCase().indexOf(query) : -1;
    if (at < 0) return [text];
    const end = at + query.length;
    return [text.slice(0, at), element("mark", "", text.slice(at, end)), text.slice(end)];
}

/** @param {Traced} fn */
function nameOf(fn, query = "", name = fn.name) {
    return element("span", fn.isLibrary ? "name library" : "name", ...highlight(name, query));
}

/**
 * What a search looks through.
 * @param {Call} call
 */
function callText({ fn, args, result, remark }) {
    return fn ? `${fn.name}(${args})${result && ` = ${result}`}${remark && ` ${remark}`}` : args;
}

/**
 * `parse(text = "x") = 1`.
 * @param {Call} call
 * @param {string} query
 * @param {string} [name]
 */
function spellCall({ fn, args, result, remark }, query, name) {
    if (!fn) return [element("span", "moment", ...highlight(args, query))];
    const parts = [nameOf(fn, query, name), element("span", "", ...highlight(`(${args})`, query))];
    if (result) parts.push(element("span", "result", ...highlight(` = ${result}`, query)));
    if (remark) parts.push(element("span", "faint", ...highlight(`  ${remark}`, query)));
    return parts;
}

/** @param {Call} call */
function describeCall(call) {
    const stopped = call.end - call.start - call.duration;
    const facts = [
        call.fn && call.remark !== "inlined" && formatDuration(call.duration),
        stopped && `plus ${formatDuration(stopped)} stopped for the tracer`,
        `at ${formatDuration(call.start, 1)}`,
        call.leftOut && `${countOf(call.leftOut, "call")} left out at this level`,
        call.fn?.place,
    ];
    return [
        element("div", "code", ...spellCall(call, "", call.fn?.fullName)),
        element("div", "faint", facts.filter(Boolean).join(" · ")),
    ];
}

/**
 * Which calls the timeline and the tree have.
 * @param {Trace} trace
 * @param {string} [legend] How the view marks a gap.
 */
function describeCoverage({ facts, tracks }, legend = "") {
    let [calls, marks] = [0, 0];
    for (const track of tracks) {
        for (const call of track.calls) call.fn ? calls++ : marks++;
    }
    if (calls === facts.calls && marks === facts.marks) {
        return `Showing all ${countOf(calls, "call")}.`;
    }
    const sentences = [
        `Showing ${formatCount(calls)} of ${countOf(facts.calls, "call")}.`,
        facts.leastNs &&
            `Past the first ${formatCount(facts.firstCalls)}, ` +
                `those under ${formatDuration(facts.leastNs, 1)} are left out${legend}.`,
        facts.tooDeep &&
            `${countOf(facts.tooDeep, "call is", "calls are")} left out for being more than ` +
                `${facts.mostDepth} levels deep.`,
        marks < facts.marks &&
            `Of the signals and other marks, ${formatCount(facts.marks - marks)} are left out.`,
        "For the rest, export a part with -F, -C, --tid or --tail.",
    ];
    return sentences.filter(Boolean).join(" ");
}

/**
 * Fills the strip under the view, or with no lines hides it.
 * @param {HTMLElement[]} lines
 * @param {HTMLElement[]} buttons
 */
function showDetails(lines, ...buttons) {
    byId("details").replaceChildren(element("div", "", ...lines), ...buttons);
    byId("details").hidden = !lines.length;
}

/**
 * With no lines, hides it.
 * @param {HTMLElement[]} lines
 */
function showTooltip(lines, x = 0, y = 0) {
    const tooltip = byId("tooltip");
    tooltip.replaceChildren(...lines);
    tooltip.hidden = !lines.length;
    tooltip.style.left = "0";
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    tooltip.style.left = `${Math.max(0, Math.min(x + 12, innerWidth - width - 8))}px`;
    tooltip.style.top = `${y + 18 + height < innerHeight ? y + 18 : Math.max(0, y - height - 8)}px`;
}

/** As `.row` has it in page.css. */
const ROW_HEIGHT = 22;

/**
 * A list of any length, which has elements only for the rows in view.
 * @template Item
 */
class RowList {
    /** @param {(item: Item) => HTMLElement} makeRow */
    constructor(makeRow) {
        this.makeRow = makeRow;
        /** @type {Item[]} */
        this.items = [];
        this.spacer = element("div", "");
        this.rows = element("div", "rows");
        this.element = element("div", "scroller", this.rows, this.spacer);
        this.element.tabIndex = 0;
        this.element.addEventListener("scroll", () => this.draw());
        new ResizeObserver(() => this.draw()).observe(this.element);
    }

    /** @param {Item[]} items */
    show(items) {
        this.items = items;
        this.spacer.style.height = `${items.length * ROW_HEIGHT}px`;
        this.rows.replaceChildren();
        this.draw();
    }

    draw() {
        const { scrollTop, clientHeight } = this.element;
        const first = Math.floor(scrollTop / ROW_HEIGHT);
        const end = Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT);
        this.rows.style.top = `${first * ROW_HEIGHT}px`;
        this.rows.replaceChildren(...this.items.slice(first, end).map(this.makeRow));
    }

    /** @param {Item} item */
    scrollTo(item) {
        const { scrollTop, clientHeight } = this.element;
        const top = this.items.indexOf(item) * ROW_HEIGHT;
        if (top < scrollTop || top + ROW_HEIGHT > scrollTop + clientHeight) {
            this.element.scrollTop = top - clientHeight / 2;
        }
        this.draw();
    }
}

/** The calls that a search found, and the user's place among them. */
class Matches {
    /** @param {(call: Call) => void} reveal */
    constructor(reveal) {
        this.reveal = reveal;
        /** @type {Call[]} */
        this.calls = [];
        this.index = -1;
    }

    /** @param {Call[]} calls */
    replace(calls) {
        this.calls = calls;
        this.index = -1;
        return this.describe();
    }

    /** @param {number} step 1 or -1. */
    advance(step) {
        const count = this.calls.length;
        if (count) {
            this.index = (Math.max(this.index + step, -1) + count) % count;
            this.reveal(this.calls[this.index]);
        }
        return this.describe();
    }

    describe() {
        const all = countOf(this.calls.length, "match", "matches");
        return this.index < 0 ? all : `${formatCount(this.index + 1)} of ${all}`;
    }
}
