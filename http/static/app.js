// The web UI. Every control changes the URL, and render() makes the page follow it.
import { changeState, linkTo, readState } from './address.js';
import { query, commandOf, urlOf } from './api.js';
import { showState } from './controls.js';
import { byId, element, fill } from './dom.js';
import { filters, showActiveFilters } from './filters.js';
import { message, Panel } from './panel.js';
import { describeRanges } from './ranges.js';
import { loadTimeline, seriesFlags, toSeries } from './series.js';
import { source } from './source.js';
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
/** @type {Timeline | null} */
let timeline = null;
/** @type {{key: string, result: ReportResult} | null} it holds every event, so changing the event needs no request */
let timelineData = null;
/** @type {FlameGraph | undefined} */
let graph;

/**
 * Every query would choose its own default event, so the timeline's is written into the URL.
 * @param {ReportResult} result
 */
function drawTimeline(result) {
    if (!readState().has('event') && result.events.length > 0) {
        const { event } = result.events.find((profile) => profile.is_cpu_time) ?? result.events[0];
        changeState({ event }, { replace: true });
        render(); // at once, before the view asks without the event
    }
    timeline = new Timeline(toSeries(result, readState()));
    return [timeline.element];
}

/** @param {URLSearchParams} state */
function renderTimeline(state) {
    const key = JSON.stringify(seriesFlags(state));

    fill(byId('ranges'), ...describeRanges(state));
    timeline?.update();
    return timelinePanel.show(
        JSON.stringify([key, state.get('event')]),
        async (signal) => {
            if (timelineData?.key !== key) {
                timelineData = { key, result: await loadTimeline(state, signal) };
            }
            return timelineData.result;
        },
        drawTimeline,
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

/**
 * @param {View} view
 * @param {Request | null} request
 * @param {URLSearchParams} state
 * @param {Promise<void>} timelineShown
 */
function renderView(view, request, state, timelineShown) {
    viewPanel.show(
        request ? urlOf(request) : view.title,
        async (signal) => {
            graph = undefined;
            if (request?.flags.event === '') {
                await timelineShown; // it chooses the event, which replaces this request
            }
            return request && query(request, signal);
        },
        (result) => {
            const drawn = result
                ? view.draw(result, state)
                : { parts: [message(view.title, view.prompt ?? null)] };
            graph = drawn.graph;
            return drawn.parts;
        },
    );
}

function render() {
    const state = readState();
    const view = views.get(state.get('view') ?? '') ?? flameView;
    const request = view.request(state);
    const timelineShown = renderTimeline(state);

    renderTabs(view);
    renderCommand(request, state);
    showState(document.body);
    showActiveFilters(state);
    graph?.update();
    renderView(view, request, state, timelineShown);
}

function refresh() {
    timelineData = null;
    timelinePanel.forget();
    viewPanel.forget();
    render();
}

// Browsers offer navigator.clipboard only on HTTPS and loopback, so this uses the older command.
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
