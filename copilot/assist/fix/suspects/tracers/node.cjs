// Records which of the project's lines each test runs, from V8's own counters. Node loads it with --require.
"use strict";
const { EventEmitter } = require("events");
const fs = require("fs");
const { Session } = require("inspector");
const { SourceMap } = require("module");
const { fileURLToPath } = require("url");
const v8 = require("v8");
const vm = require("vm");

const settings = JSON.parse(fs.readFileSync(`${__dirname}/settings.json`, "utf8"));
const { now } = Date;
const { appendFileSync } = fs;
const session = new Session();
const scripts = new Map();
let spentMs = 0;

function ask(method, parameters) {
  let answer;
  session.post(method, parameters, (_, result) => (answer = result));
  return answer;
}

// For each line that runs: where its code starts, and which line of the file it was made from.
function linesOf(scriptId) {
  ask("Debugger.enable");
  const text = ask("Debugger.getScriptSource", { scriptId }).scriptSource;
  ask("Debugger.disable");
  const inline = /sourceMappingURL=data:application\/json[^,]*,([\w+/=]+)/.exec(text);
  const map = inline && new SourceMap(JSON.parse(Buffer.from(inline[1], "base64").toString()));
  const lines = [];
  let offset = 0;
  text.split("\n").forEach((line, row) => {
    const column = line.search(/[^\s})\];]/);
    const original = map ? map.findEntry(row, Math.max(column, 0)).originalLine : row;
    if (column >= 0 && original !== undefined) lines.push([offset + column, original + 1]);
    offset += line.length + 1;
  });
  return lines;
}

function linesRun({ scriptId, functions }) {
  if (!scripts.has(scriptId)) scripts.set(scriptId, linesOf(scriptId));
  const lines = scripts.get(scriptId);
  const counts = new Array(lines.length).fill(0);
  const indexAt = (offset) => {
    let [low, high] = [0, lines.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (lines[middle][0] < offset) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  // V8 lists outer ranges before those inside them.
  for (const { ranges } of functions) {
    for (const range of ranges) counts.fill(range.count, indexAt(range.startOffset), indexAt(range.endOffset));
  }
  return lines.filter((_, index) => counts[index]).map(([, line]) => line);
}

// Reading the counters resets them. `failed` is undefined for what ran between tests.
function record(failed) {
  const began = now();
  const lines = {};
  for (const script of ask("Profiler.takePreciseCoverage").result) {
    const path = script.url.startsWith("file:") ? fileURLToPath(script.url) : script.url;
    const isOwn = path.startsWith(`${settings.root}/`) && !/\/node_modules\//.test(path) && path !== __filename;
    if (isOwn && failed !== undefined) lines[path] = linesRun(script);
  }
  if (failed !== undefined) appendFileSync(`${__dirname}/${process.pid}.runs`, `${JSON.stringify({ failed, lines })}\n`);
  spentMs += now() - began;
}

// Once time is short, passing tests are recorded together, when a test that is known to fail comes up.
const hasTime = () => spentMs < settings.limit_s * 200;
let hasBegun = false;

function begin(title) {
  if (!hasBegun) record(undefined);
  else if (!hasTime() && settings.failing.some((test) => test.includes(title))) record(false);
  hasBegun = true;
}

function end(failed) {
  if (failed || hasTime()) record(failed);
}

function watchMochaAndTape() {
  const { emit } = EventEmitter.prototype;
  EventEmitter.prototype.emit = function (event, subject) {
    if (subject && typeof subject.fullTitle === "function" && this.suite) {
      if (event === "test") begin(subject.title);
      if (event === "pass" || event === "fail") end(event === "fail");
    } else if ("assertCount" in Object(this)) {
      if (event === "prerun") begin(this.name);
      if (event === "result" && typeof subject === "object") end(!subject.ok && !subject.todo);
    }
    return emit.apply(this, arguments);
  };
}

// These announce nothing to an outsider. But they keep the running test in a global, and await between tests.
function watchVitestAndJest() {
  let context, current, isLooking;
  const { createContext } = vm;
  vm.createContext = (...given) => (context = createContext(...given));
  const running = () => {
    const task = globalThis.__vitest_worker__?.current;
    if (task) return task.type === "suite" ? undefined : task;
    const key = context && Object.getOwnPropertySymbols(context).find((one) => one.description === "JEST_STATE_SYMBOL");
    return (key && context[key].currentlyRunningTest) || undefined;
  };
  v8.promiseHooks?.onInit(() => {
    const test = isLooking ? current : running();
    if (test === current) return;
    isLooking = true;
    if (current) end(current.result?.state === "fail" || current.errors?.length > 0);
    if (test) begin(test.name);
    [current, isLooking] = [test, false];
  });
}

function watchNodeTest() {
  const { beforeEach, afterEach } = require("node:test");
  beforeEach((test) => begin(test.name));
  afterEach((test) => end(settings.failing.some((title) => title.endsWith(test.name))));
}

// Counting slows a program, and these only start tests or read code. `node --test` itself has no inspector.
const isTool = /\/(npm|npx|pnpm|yarn|eslint|tsc|prettier|standard)(-cli)?(\.c?js)?$/.test(process.argv[1] || "");
if (!isTool && !process.execArgv.includes("--test")) {
  session.connect();
  ask("Profiler.enable");
  ask("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  watchMochaAndTape();
  watchVitestAndJest();
  if (process.env.NODE_TEST_CONTEXT) watchNodeTest();
}
