import js from '@eslint/js';

export default [
    js.configs.recommended,
    {
        rules: {
            'no-undef': 'off', // tsc knows the globals
            curly: 'error',
            eqeqeq: 'error',
            'max-lines-per-function': ['error', 45],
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
