"""Reading exports with other people's tools: protoc, DevTools, speedscope and flamegraph.pl."""

from __future__ import annotations

import ast
import base64
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from browser import CONTROL, Browser
from support import ROOT, run, wait_for

HERE = Path(__file__).parent
FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
PERFETTO_MOST_DEPTH = 512
REPEATED = {"packet", "debug_annotations"}


@dataclass
class Slice:
    name: str
    module: str
    depth: int
    start_ns: int
    end_ns: int
    values: dict[str, str]


@dataclass
class Track:
    """`tid` is None for a coroutine's."""

    pid: int
    tid: int | None
    name: str = ""
    slices: list[Slice] = field(default_factory=list)
    moments: list[Slice] = field(default_factory=list)
    open: list[Slice] = field(default_factory=list)
    latest_ns: int = 0


def decode_protobuf(path: Path) -> list[Any]:
    """The packets, by way of protoc's text format. A field that the schema lacks is an error."""
    with path.open("rb") as stream:
        text = run("protoc", "--decode=Trace", "perfetto.proto", stdin=stream, cwd=HERE).stdout
    messages: list[dict[str, Any]] = [{}]
    for line in map(str.strip, text.splitlines()):
        name, _, value = line.partition(": ")
        assert not name[0].isdigit(), f"an unknown field: {line}"
        if line == "}":
            messages.pop()
        elif not value:
            name, inner = name.removesuffix(" {"), dict[str, Any]()
            if name in REPEATED:
                messages[-1].setdefault(name, []).append(inner)
            else:
                messages[-1][name] = inner
            messages.append(inner)
        elif value.startswith('"'):
            messages[-1][name] = ast.literal_eval("b" + value).decode()
        else:
            messages[-1][name] = int(value) if value.isdigit() else value
    return list(messages[0].get("packet", []))


class Perfetto:
    """Replays the packets by the rules of Perfetto's importer, and asserts that none is broken."""

    def __init__(self, path: Path) -> None:
        self.processes: dict[int, int] = {}
        self.tracks: dict[int, Track] = {}
        self.interned: dict[tuple[str, int], Any] | None = None
        for packet in decode_protobuf(path):
            if "track_descriptor" in packet:
                self.describe(packet["track_descriptor"])
            else:
                self.take(packet)
        assert not any(track.open for track in self.tracks.values())

    def describe(self, descriptor: Any) -> None:
        uuid = descriptor["uuid"]
        if process := descriptor.get("process"):
            assert self.processes.setdefault(uuid, process["pid"]) == process["pid"]
        elif thread := descriptor.get("thread"):
            track = self.tracks.setdefault(uuid, Track(thread["pid"], thread["tid"]))
            assert (track.pid, track.tid) == (thread["pid"], thread["tid"])
            track.name = thread.get("thread_name", "")
        else:
            assert uuid not in self.tracks
            self.tracks[uuid] = Track(self.processes[descriptor["parent_uuid"]], None)
        assert not (uuid in self.tracks and uuid in self.processes)

    def take(self, packet: Any) -> None:
        assert packet["trusted_packet_sequence_id"] == 1
        assert packet["sequence_flags"] == (3 if self.interned is None else 2)
        interned = self.interned = self.interned or {}
        for table, entry in packet.get("interned_data", {}).items():
            interned[table, entry["iid"]] = entry
        event, time_ns = packet["track_event"], packet["timestamp"]
        track = self.tracks[event["track_uuid"]]
        assert time_ns >= track.latest_ns
        track.latest_ns = time_ns
        if event["type"] == "END":
            call = track.open.pop()
            call.end_ns = time_ns
        else:
            name = event.get("name") or interned["event_names", event["name_iid"]]["name"]
            call = Slice(name, "", len(track.open), time_ns, time_ns, {})
            (track.slices if event["type"] == "BEGIN" else track.moments).append(call)
        if event["type"] == "BEGIN":
            track.open.append(call)
            assert len(track.open) <= PERFETTO_MOST_DEPTH
        if iid := event.get("category_iids"):
            call.module = interned["event_categories", iid]["name"]
        if iid := event.get("source_location_iid"):
            place = interned["source_locations", iid]
            call.values["$source"] = f"{place['file_name']}:{place['line_number']}"
        for annotation in event.get("debug_annotations", []):
            assert annotation["name"] not in call.values
            call.values[annotation["name"]] = annotation["string_value"]


def read_with_devtools(path: Path) -> Any:
    """The threads, as devtools.mjs gives them."""
    script = """
        import { readFileSync } from "node:fs";
        import { readThreads } from "./devtools.mjs";
        const { traceEvents } = JSON.parse(readFileSync(process.argv[1], "utf8"));
        console.log(JSON.stringify(await readThreads(traceEvents)));
    """
    run(ROOT / "scripts" / "install-node-packages")
    return json.loads(run("node", "--input-type=module", "-e", script, path, cwd=HERE).stdout)


def read_with_speedscope(browser: Browser, path: Path) -> list[list[tuple[int, str]]]:
    """Opens a file as speedscope's command does, and saves it: each profile's (depth, frame)s."""
    run(ROOT / "scripts" / "install-node-packages")
    loader = path.with_suffix(".js")
    content = base64.b64encode(path.read_bytes()).decode()
    loader.write_text(f"speedscope.loadFileFromBase64({path.name!r}, {content!r})")
    page = ROOT / "node_modules" / "speedscope" / "dist" / "release" / "index.html"
    browser.open(page, f"#localProfilePath={loader}")
    wait_for(lambda: "Time Order" in browser.text("body"), "speedscope to import the file")
    browser.evaluate("URL.createObjectURL = blob => { window.saved = blob; return '#'; }")
    browser.send("Browser.setDownloadBehavior", behavior="deny")
    browser.press("s", modifiers=CONTROL)
    saved = json.loads(browser.evaluate("saved.text()"))
    complaints = [problem for problem in browser.problems if "consoleAPICalled" in problem]
    assert not complaints, complaints

    profiles: list[list[tuple[int, str]]] = []
    for profile in saved["profiles"]:
        profiles.append([])
        depth = 0
        for event in profile["events"]:
            if event["type"] == "O":
                profiles[-1].append((depth, saved["shared"]["frames"][event["frame"]]["name"]))
            depth += 1 if event["type"] == "O" else -1
    return profiles


def read_with_flamegraph(path: Path) -> list[tuple[str, int]]:
    """The name and the weight of each box that flamegraph.pl draws."""
    drawn = run("perl", FLAMEGRAPH, "--minwidth=0", "--countname=ns", path)
    assert not drawn.stderr, drawn.stderr
    titles = ElementTree.fromstring(drawn.stdout).findall(".//{*}g/{*}title")
    boxes = [re.fullmatch(r"(.*) \(([\d,]+) ns, [\d.]+%\)", title.text or "") for title in titles]
    return [(box[1], int(box[2].replace(",", ""))) for box in boxes if box]
