// Finds the variables that a script expands, on any way through it.
import { parse, type SyntaxNode } from 'unbash';
import { MAX_SCRIPT, SHELL } from './calls.ts';

interface ScriptVariables {
  readonly expanded: ReadonlySet<string>;
  /** Those that the script sets, tests or gives a default, and so can do without. */
  readonly handled: ReadonlySet<string>;
}

export function variablesOf(scripts: readonly string[]): ScriptVariables {
  try {
    const nodes = scripts.flatMap(nodesOfScript);
    return { expanded: new Set(nodes.flatMap(expandedBy)), handled: new Set(nodes.flatMap(handledBy)) };
  } catch (error) {
    // A RangeError is the stack running out, on words or expressions that nest thousands deep.
    if (error instanceof RangeError) return { expanded: new Set(), handled: new Set() };
    throw error;
  }
}

/** Includes the scripts that it gives to another shell in single quotes. One that cannot be read has no nodes. */
function nodesOfScript(text: string): SyntaxNode[] {
  const script = text.length > MAX_SCRIPT ? undefined : parse(text);
  if (!script || script.errors?.length) return [];
  return nodesIn(script).flatMap((node) => {
    if (node.type !== 'Command') return node;
    const words = [node.name, ...node.args].filter((word) => word?.type === 'Word');
    const runsShell = words.some(({ value }) => SHELL.test(value.split('/').at(-1)!));
    const parts = runsShell ? words.flatMap((word) => word.parts ?? []) : [];
    return [node, ...parts.flatMap((part) => (part.type === 'SingleQuoted' ? nodesOfScript(part.value) : []))];
  });
}

/** The parser works out the parts of a word on demand, and serializing is its one way to visit them all. */
function nodesIn(root: SyntaxNode): SyntaxNode[] {
  const nodes: SyntaxNode[] = [];
  JSON.stringify(root, function (this: Record<string, SyntaxNode>, key, value: unknown) {
    if (typeof value !== 'object' || value === null) return undefined;
    if ('type' in value) nodes.push(this[key]!);
    return value;
  });
  return nodes;
}

function expandedBy(node: SyntaxNode): string[] {
  if (node.type === 'SimpleExpansion') return [node.text.slice(1)];
  return node.type === 'ParameterExpansion' ? [node.parameter] : [];
}

function handledBy(node: SyntaxNode): string[] {
  const expandedIn = (part: SyntaxNode): string[] => nodesIn(part).flatMap(expandedBy);
  switch (node.type) {
    case 'Assignment':
      return [node.name];
    case 'For':
      return [node.name.value];
    case 'ParameterExpansion':
      return node.operation?.type === 'Default' && !node.operation.operator.endsWith('?') ? [node.parameter] : [];
    case 'Command':
      return ['[', 'test'].includes(node.name?.value ?? '') ? expandedIn(node) : [];
    case 'TestCommand':
      return expandedIn(node);
    case 'Case':
      return expandedIn(node.word);
    default:
      return [];
  }
}
