// docs/commands.md is made from the program's own definitions. `npm run generate` writes it again.
import type { Command, Option } from 'commander';
import { expect, test } from 'vitest';
import { createProgram } from '../../src/cli/program.ts';

const cell = (text: string) => text.replaceAll('|', '\\|');
const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1).replace(/\.?$/, '.');

function sectionOf(command: Command): string[] {
  const help = command.createHelp();
  const options = help.visibleOptions(command).filter(({ long }: Option) => long !== '--help');
  const rows = [
    ...help.visibleArguments(command).map((each) => [help.argumentTerm(each), help.argumentDescription(each)]),
    ...options.map((each) => [help.optionTerm(each), help.optionDescription(each)]),
  ].map(([term, description]) => `| \`${cell(term)}\` | ${cell(description)} |`);
  return [
    `## ${command.name()}`,
    `\`${help.commandUsage(command)}\``,
    sentence(command.description()),
    ...(rows.length > 0 ? [['| Argument or flag | Meaning |', '|---|---|', ...rows].join('\n')] : []),
  ];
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
    commands.map((command) => `[${command.name()}](#${command.name()})`).join(', '),
    ...commands.flatMap(sectionOf),
  ];
  await expect(`${page.join('\n\n')}\n`).toMatchFileSnapshot('../../docs/commands.md');
});
