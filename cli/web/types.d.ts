// What the verbs print with --json, as far as the pages read it. Their manuals give the meanings.

interface Answer {
    source: string;
    since: string;
    until: string;
    hosts: unknown[];
    missing_hosts: string[];
    notices: string[];
}

interface Profile {
    event: string;
    unit: string;
    samples: number;
    period: number;
    cores?: number;
    lost: number;
    truncated: number;
}

interface FlameSide extends Answer, Profile {
    scale: number;
    self: number[];
}

interface FlameAnswer extends FlameSide {
    base: FlameSide | null;
    measure: string;
    reversed: boolean;
    frames: { name: string[]; dso: (string | null)[]; kind: string[] };
    nodes: { parent: number[]; frame: number[] };
}
