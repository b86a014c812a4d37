import js from '@eslint/js';

export default [
    js.configs.recommended,
    {
        rules: {
            'no-undef': 'off', // tsc knows the globals
            'curly': 'error',
            'eqeqeq': 'error',
            'max-len': ['error', 120],
            'max-lines-per-function': ['error', 40],
            'no-eval': 'error',
            'no-shadow': 'error',
            'no-var': 'error',
            'prefer-const': 'error',
            'no-restricted-properties': [
                'error',
                ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
                    property,
                    message: 'Names must stay text: use dom.js.',
                })),
            ],
        },
    },
];
