// The call tree, with values: it folds, and a search unfolds the way to each match.
/* exported TreeView */

/** @typedef {Call | {leftOutOf: Call}} TreeRow */

/** About as many rows as are unfolded at first. */
const FIRST_ROWS = 150;
/** Deeper levels are not indented further, and give their depth as a number. */
const MOST_INDENTED = 48;

/** @param {Call} call */
function canUnfold(call) {
    return call.callees.length > 0 || call.leftOut > 0;
}

/** @param {number} depth */
function indent(depth) {
    const made = element("span", "indent faint", depth > MOST_INDENTED ? `depth ${depth}` : "");
    made.style.width = `${14 * Math.min(depth + 1, MOST_INDENTED + 1)}px`;
    return made;
}

/** @implements {View} */
class TreeView {
    /**
     * @param {Trace} trace
     * @param {(call: Call) => void} showInTimeline
     */
    constructor(trace, showInTimeline) {
        this.tracks = trace.tracks;
        this.showInTimeline = showInTimeline;
        this.coverage = describeCoverage(trace);
        this.query = "";
        /** @type {Call | undefined} */
        this.chosen = undefined;
        /** @type {Set<Call>} */
        this.unfolded = new Set();
        this.matches = new Matches((call) => this.reveal(call));
        /** @type {RowList<TreeRow>} */
        this.list = new RowList((row) =>
            "leftOutOf" in row ? this.makeGapRow(row.leftOutOf) : this.makeCallRow(row));
        this.list.element.role = "tree";
        this.list.element.addEventListener("keydown", (event) => this.onKey(event));
        const toolbar = element("div", "toolbar",
            button("Unfold all", () => this.unfoldLongest(Infinity)),
            button("Fold all", () => this.unfoldLongest(0)),
            element("span", "faint", "Arrow keys move and fold · Enter goes to the next match"));
        this.element = element("section", "", toolbar, this.list.element);
        this.unfoldLongest(FIRST_ROWS);
    }

    /**
     * Unfolds the tracks and then, the longest first, each call whose callees still fit.
     * @param {number} room In rows.
     */
    unfoldLongest(room) {
        this.unfolded = new Set(this.tracks.map(({ root }) => root));
        const calls = this.tracks.flatMap((track) => track.calls).filter(canUnfold);
        calls.sort((one, other) => other.end - other.start - (one.end - one.start));
        for (const call of calls) {
            const rows = call.callees.length + Math.sign(call.leftOut);
            if (rows > room || !call.caller || !this.unfolded.has(call.caller)) continue;
            room -= rows;
            this.unfolded.add(call);
        }
        this.listRows();
    }

    listRows() {
        /** @type {TreeRow[]} */
        const rows = [];
        /** @param {Call} call */
        const add = (call) => {
            rows.push(call);
            if (!this.unfolded.has(call)) return;
            call.callees.forEach(add);
            if (call.leftOut) rows.push({ leftOutOf: call });
        };
        for (const { root } of this.tracks) add(root);
        this.list.show(rows);
    }

    /** @param {Call} caller */
    makeGapRow({ depth, leftOut }) {
        return element("div", "row faint",
            element("span", "number"),
            indent(depth + 1),
            element("span", "fold", "⋯"),
            element("span", "wide", `${countOf(leftOut, "call")} in here left out`));
    }

    /** @param {Call} call */
    makeCallRow(call) {
        const { caller, fn, duration } = call;
        const isUnfolded = this.unfolded.has(call);
        const time = fn && call.remark !== "inlined" ? formatDuration(duration) : "";
        const fold = element("span", "fold", canUnfold(call) ? (isUnfolded ? "▾" : "▸") : "");
        const row = element("div", caller ? "row" : "row track name",
            numberCell(time, caller?.fn ? duration / (caller.duration || 1) : Number(Boolean(fn))),
            indent(call.depth),
            fold,
            element("span", "wide", ...(caller ? spellCall(call, this.query) : [call.args])));
        row.classList.toggle("chosen", call === this.chosen);
        row.role = "treeitem";
        row.ariaLevel = String(call.depth + 2);
        if (canUnfold(call)) row.ariaExpanded = String(isUnfolded);
        row.addEventListener("click", ({ target, detail }) => {
            if (target === fold || detail === 2) this.setUnfolded(call, !isUnfolded);
            this.choose(call);
        });
        return row;
    }

    /**
     * @param {Call} call
     * @param {boolean} isUnfolded
     */
    setUnfolded(call, isUnfolded) {
        if (isUnfolded) this.unfolded.add(call);
        else this.unfolded.delete(call);
        this.listRows();
    }

    /** @param {Call} call */
    choose(call) {
        this.chosen = call;
        const link = button("Show in timeline", () => this.showInTimeline(call));
        showDetails(call.caller ? describeCall(call) : [], link);
        this.list.scrollTo(call);
    }

    /** @param {Call} call */
    reveal(call) {
        for (let { caller } = call; caller; caller = caller.caller) this.unfolded.add(caller);
        this.listRows();
        this.choose(call);
    }

    /** @param {number} step 1 or -1. */
    move(step) {
        const rows = this.list.items;
        const from = this.chosen ? rows.indexOf(this.chosen) : -1;
        for (let index = from + step; rows[index]; index += step) {
            const row = rows[index];
            if (!("leftOutOf" in row)) return this.choose(row);
        }
    }

    /** @param {KeyboardEvent} event */
    onKey(event) {
        const call = this.chosen;
        const isOpen = call && canUnfold(call) && this.unfolded.has(call);
        if (event.key === "ArrowDown") this.move(1);
        else if (event.key === "ArrowUp") this.move(-1);
        else if (event.key === "ArrowRight" && call) this.setUnfolded(call, true);
        else if (event.key === "ArrowLeft" && isOpen) this.setUnfolded(call, false);
        else if (event.key === "ArrowLeft" && call?.caller) this.choose(call.caller);
        else return;
        event.preventDefault();
    }

    draw() {
        this.list.draw();
    }

    /** @param {string} query */
    search(query) {
        this.query = query;
        this.draw();
        const calls = query ? this.tracks.flatMap((track) => track.calls) : [];
        return this.matches.replace(
            calls.filter((call) => callText(call).toLowerCase().includes(query)));
    }

    /** @param {number} step */
    nextMatch(step) {
        return this.matches.advance(step);
    }
}
