// Builds elements. Text only ever becomes text nodes, so no name can be read as markup.

/** @typedef {Node | string | null | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {Child[]} children null and false are left out
 */
export function element(tag, properties = {}, ...children) {
    const made = document.createElement(tag);
    Object.assign(made, properties);
    fill(made, ...children);
    return made;
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
    parent.replaceChildren(...children.filter((child) => child !== null && child !== false));
}

/**
 * @param {string} className
 * @param {Child[]} children
 */
export function div(className, ...children) {
    return element('div', { className }, ...children);
}

/**
 * @param {string} className
 * @param {Child[]} children
 */
export function span(className, ...children) {
    return element('span', { className }, ...children);
}

/**
 * @param {string} label
 * @param {() => void} onclick
 * @param {Partial<HTMLButtonElement>} [properties]
 */
export function button(label, onclick, properties = {}) {
    return element('button', { type: 'button', onclick, ...properties }, label);
}

/** @param {string} id */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}
