// The web UI. Every control changes the URL, and render() makes the page follow it.
import { linkTo, readState } from './address.js';
import { ask, commandOf, urlOf } from './api.js';
import { showState } from './controls.js';
import { byId, element, fill } from './dom.js';
import { filters } from './filters.js';
import { message, Panel } from './panel.js';
import { describeRanges } from './ranges.js';
import { loadSeries, seriesFlags } from './series.js';
import { Timeline } from './timeline.js';
import { flameView } from './view-flame.js';
import { views } from './views.js';

/** @import { Request } from './api.js' */
/** @import { FlameGraph } from './flame-graph.js' */
/** @import { View } from './views.js' */

const timelinePanel = new Panel(byId('timeline'));
const viewPanel = new Panel(byId('view'));
const tabs = [...views].map(([name, view]) => ({
    name,
    view,
    anchor: element('a', {}, view.title),
}));
/** @type {{name: string, flags: string[], version: string}} */
const source = await ask({ verb: 'source', flags: {} });
/** @type {Timeline | null} */
let timeline = null;
/** @type {FlameGraph | undefined} */
let graph;

/** @param {URLSearchParams} state */
function renderTimeline(state) {
    fill(byId('ranges'), ...describeRanges(state));
    timeline?.update();
    timelinePanel.show(
        JSON.stringify([seriesFlags(state), state.get('event')]),
        (signal) => loadSeries(state, signal),
        (series) => {
            timeline = series && new Timeline(series);
            return [
                timeline?.element ??
                    message('Nothing to show', 'There are no samples in this range.'),
            ];
        },
    );
}

/** @param {View} current */
function renderTabs(current) {
    for (const { name, view, anchor } of tabs) {
        anchor.href = linkTo({ view: name });
        anchor.ariaCurrent = view === current ? 'page' : null;
        view.controls.forEach((control) => (control.hidden = view !== current));
    }
    document.title = `${current.title} · ${source.name} · pfleet`;
}

/**
 * @param {Request | null} request
 * @param {URLSearchParams} state
 */
function renderCommand(request, state) {
    // The page reverses a flame graph by itself, so only the command needs the flag.
    const reverse = request?.verb === 'flame' && state.has('reverse');

    fill(
        byId('command'),
        request && commandOf({ ...request, flags: { ...request.flags, reverse } }, source.flags),
    );
    fill(byId('copy'), 'Copy');
}

function render() {
    const state = readState();
    const view = views.get(state.get('view') ?? '') ?? flameView;
    const request = view.request(state);

    renderTimeline(state);
    renderTabs(view);
    renderCommand(request, state);
    showState(document.body);
    graph?.update();
    viewPanel.show(
        request ? urlOf(request) : view.title,
        async (signal) => {
            graph = undefined;
            return request && ask(request, signal);
        },
        (answer) => {
            const drawn = answer
                ? view.draw(answer, state)
                : { parts: [message(view.title, view.prompt ?? null)] };
            graph = drawn.graph;
            return drawn.parts;
        },
    );
}

function refresh() {
    timelinePanel.forget();
    viewPanel.forget();
    render();
}

// The clipboard's own interface is missing on plain HTTP beyond loopback.
function copyCommand() {
    getSelection()?.selectAllChildren(byId('command'));
    fill(byId('copy'), document.execCommand('copy') ? 'Copied' : 'Copy');
}

fill(byId('source'), source.name);
fill(byId('filters'), ...filters);
fill(byId('tabs'), ...tabs.map(({ anchor }) => anchor));
fill(byId('controls'), ...tabs.flatMap(({ view }) => view.controls));
byId('source').title = `pfleet ${source.version}`;
byId('refresh').onclick = refresh;
byId('copy').onclick = copyCommand;
addEventListener('hashchange', render);
addEventListener('keydown', (event) => graph?.press(event));
render();
