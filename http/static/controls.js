// Controls that each stand for a key of the URL's state.
import { changeState, readState } from './address.js';
import { element, fill, span } from './dom.js';

/** @import { Changes } from './address.js' */

/** @type {WeakMap<Element, string>} */
const shownValues = new WeakMap();

/**
 * @param {string} label
 * @param {HTMLInputElement | HTMLSelectElement} control
 * @param {Changes} dependents what else a change of value changes
 */
function field(label, control, dependents = {}) {
    control.ariaLabel = label;
    control.onchange = () => {
        const value = control.value.replace(/^\s+|(?<!\\)\s+$/g, ''); // an escaped space stays
        changeState({ ...dependents, [control.name]: value });
    };
    return element('label', { className: 'field' }, span('faint', label), control);
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string} placeholder
 * @param {{listId?: string, dependents?: Changes}} [options] `listId` is that of the suggestions
 */
export function textField(label, name, placeholder, { listId = `${name}-list`, dependents } = {}) {
    const input = element('input', { name, placeholder, spellcheck: false, autocomplete: 'off' });

    input.setAttribute('list', listId);
    return field(label, input, dependents);
}

/**
 * @param {string} label
 * @param {string} name
 * @param {Record<string, string>} choices the text for each value; "" is the default's
 * @param {Changes} [dependents]
 */
export function choiceField(label, name, choices, dependents) {
    const options = Object.entries(choices).map(([value, text]) => new Option(text, value));
    return field(label, element('select', { name }, ...options), dependents);
}

/**
 * @param {Element} list a datalist or a select
 * @param {HTMLOptionElement[]} options
 */
export function setOptions(list, options) {
    fill(list, ...options);
    showState(list.parentElement ?? list);
}

/**
 * Sets the controls in a part of the page to the state, whatever value a link has given it.
 * @param {Element} container
 */
export function showState(container) {
    const state = readState();

    for (const control of container.querySelectorAll('.field > [name]')) {
        const value = state.get(control.getAttribute('name') ?? '') ?? '';

        if (
            control instanceof HTMLSelectElement &&
            ![...control.options].some((option) => option.value === value)
        ) {
            control.add(new Option(/^\d{4}-/.test(value) ? 'custom' : value || 'default', value));
        }
        // What is being typed stays, unless the state of that field has changed.
        if (!control.matches('input:focus') || shownValues.get(control) !== value) {
            Object.assign(control, { value });
        }
        shownValues.set(control, value);
    }
}
