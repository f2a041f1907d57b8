// docs/commands.md is made from the program's own definitions. `npm run generate` writes it again.
import type { Command, Option } from 'commander';
import { expect, test } from 'vitest';
import { FLAG_GROUPS } from '../../src/cli/options/help.ts';
import { createProgram } from '../../src/cli/program.ts';

const cell = (text: string) => text.replaceAll('|', '\\|');
const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, '.');

const titleOf = (group: string) => group.replace(/:$/, '');
const linkTo = (title: string) => `[${title}](#${title.replaceAll(' ', '-')})`;

function tableOf(rows: string[][]): string[] {
  const lines = rows.map(([term, description]) => `| \`${cell(term)}\` | ${cell(description)} |`);
  return rows.length > 0 ? [['| Argument or flag | Meaning |', '|---|---|', ...lines].join('\n')] : [];
}

function flagsOf(command: Command, group?: string): string[][] {
  const help = command.createHelp();
  return help
    .visibleOptions(command)
    .filter(({ long, helpGroupHeading }: Option) => long !== '--help' && helpGroupHeading === group)
    .map((each) => [help.optionTerm(each), help.optionDescription(each)]);
}

function sectionOf(command: Command): string[] {
  const help = command.createHelp();
  const operands = help
    .visibleArguments(command)
    .map((each) => [help.argumentTerm(each), help.argumentDescription(each)]);
  const groups = Object.values(FLAG_GROUPS).filter((group) => flagsOf(command, group).length > 0);
  const links = groups.map((group) => linkTo(titleOf(group).toLowerCase()));
  return [
    `## ${command.name()}`,
    `\`${help.commandUsage(command)}\``,
    sentence(command.description()) + (links.length > 0 ? ` It also takes the ${links.join(' and the ')}.` : ''),
    ...tableOf([...operands, ...flagsOf(command)]),
  ];
}

function sharedSectionOf(group: string, commands: Command[]): string[] {
  const [flags, ...others] = commands.map((command) => flagsOf(command, group)).filter(({ length }) => length > 0);
  for (const other of others) expect(other).toEqual(flags);
  return [`## ${titleOf(group)}`, ...tableOf(flags)];
}

test('the command reference is that of the program', async () => {
  const program = createProgram();
  const commands = program
    .createHelp()
    .visibleCommands(program)
    .filter((command) => command.name() !== 'help');
  const page = [
    '# Commands',
    'This page is generated from the program by `npm run generate`. `tideway COMMAND --help` prints the same.',
    commands.map((command) => linkTo(command.name())).join(', '),
    ...commands.flatMap(sectionOf),
    ...Object.values(FLAG_GROUPS).flatMap((group) => sharedSectionOf(group, commands)),
  ];
  await expect(`${page.join('\n\n')}\n`).toMatchFileSnapshot('../../docs/commands.md');
});
