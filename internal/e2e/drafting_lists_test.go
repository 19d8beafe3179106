package e2e

import "testing"

func TestFlagsGiveMeaningToAListWithNoHeaderInAWindowsCodePage(t *testing.T) {
	t.Parallel()
	g := newGateway(t, "")
	g.put("list.csv", "inlet;Messwert;8;int16;1;\xB0C\nmode;Sollwert;8;uint16;n/a;\n")
	command := []string{"pack", "import", g.in("list.csv"), "--out", g.in("pump")}
	contains(t, g.fails(1, command...), "--encoding windows-1252")
	command = append(command, "--encoding", "windows-1252")
	contains(t, g.fails(1, command...), "--column address=1")
	contains(t, g.cli(append(command, "--addressing", "wire", "--column", "name=1", "--column", "address=3", "--column", "scale=5", "--column", "unit=6",
		"--table", "Messwert=input", "--table", "Sollwert=holding", "--scale", "decimals", "--scale", "n/a=none")...), "2 points")
	contains(t, g.drafted("pump"), "input = 8\ntype = \"int16\"\nscale = 0.1\nunit = \"°C\"", "holding = 8\ntype = \"uint16\"\n")
}
