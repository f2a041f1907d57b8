// An ESLint rule. Type-only and dynamic imports count, since they tie modules together for a reader just the same.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import dagre from '@dagrejs/dagre';
import ts from 'typescript';

const { Graph, alg } = dagre.graphlib;

/** Each maps a file to the unit that it is part of. */
const LEVELS = {
  files: (file) => file,
  folders: dirname,
  'top-level folders': (file) => file.split(sep)[0],
};

function importsOf(file, text) {
  const { importedFiles } = ts.preProcessFile(text);
  return importedFiles
    .filter(({ fileName }) => fileName.startsWith('.'))
    .map(({ fileName, pos }) => ({ target: join(dirname(file), fileName), pos }));
}

/** For each level, the cycle that each unit is on. */
function findCycles(root) {
  const files = readdirSync(root, { recursive: true }).filter((file) => /\.tsx?$/.test(file));
  const edges = files.flatMap((file) =>
    importsOf(file, readFileSync(join(root, file), 'utf8')).map(({ target }) => [file, target]),
  );
  return Object.entries(LEVELS).map(([level, unitOf]) => {
    const graph = new Graph();
    for (const [from, to] of edges) if (unitOf(from) !== unitOf(to)) graph.setEdge(unitOf(from), unitOf(to));
    const cycleOf = new Map(alg.findCycles(graph).flatMap((units) => units.map((unit) => [unit, units])));
    return { level, unitOf, cycleOf };
  });
}

/** Reports each import that lies on a cycle among the files or the folders under `root`. */
export function noImportCycles(root) {
  let cycles;
  return {
    meta: { type: 'problem', messages: { cycle: 'This import is part of a cycle among {{level}}: {{units}}.' } },
    create: (context) => ({
      Program() {
        const { sourceCode } = context;
        const file = relative(root, context.filename);
        for (const { target, pos } of importsOf(file, sourceCode.text)) {
          const found = (cycles ??= findCycles(root)).find(({ unitOf, cycleOf }) => {
            const [from, to] = [unitOf(file), unitOf(target)];
            return from !== to && cycleOf.get(from)?.includes(to);
          });
          const data = found && {
            level: found.level,
            units: found.cycleOf.get(found.unitOf(file)).toSorted().join(', '),
          };
          if (found) context.report({ messageId: 'cycle', data, loc: sourceCode.getLocFromIndex(pos) });
        }
      },
    }),
  };
}
