package evaluator

import "strings"

// shellPrefixes are words that may stand before a command's name.
var shellPrefixes = []string{"{", "!", "exec", "env", "command", "if", "then", "else", "while", "do"}

// shellCommands splits text into the words of its simple commands, without their quotes and without
// the files to which they redirect output. It expands nothing, and takes any text: it only looks for names.
func shellCommands(text string) [][]string {
	var s shellSplitter
	var quote byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\' && quote != '\'' && i+1 < len(text):
			i++
			s.word.WriteByte(text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			s.word.WriteByte(c)
		case c == '\'' || c == '"':
			quote = c
		case strings.IndexByte("|;&()`\n", c) >= 0:
			s.endCommand()
		case strings.IndexByte(" \t<>", c) >= 0:
			s.endWord()
			s.redirected = s.redirected || c == '>'
		default:
			s.word.WriteByte(c)
		}
	}
	s.endCommand()
	return s.commands
}

type shellSplitter struct {
	commands   [][]string
	words      []string
	word       strings.Builder
	redirected bool // the next word is written to
}

func (s *shellSplitter) endWord() {
	if s.word.Len() == 0 {
		return
	}
	if !s.redirected {
		s.words = append(s.words, s.word.String())
	}
	s.word.Reset()
	s.redirected = false
}

func (s *shellSplitter) endCommand() {
	s.endWord()
	if len(s.words) > 0 {
		s.commands = append(s.commands, s.words)
	}
	s.words, s.redirected = nil, false
}
