package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"reeflexd/internal/pack/draft"
	"reeflexd/internal/pack/importers"
)

type imported struct {
	Dir               string `json:"dir"`
	Points            int    `json:"points"`
	*importers.Result `json:",inline"`
}

func (c *cli) packImportCommand() *cobra.Command {
	o := importers.Options{Columns: map[string]string{}, Types: map[string]string{}, Where: map[string]string{},
		Tables: map[string]string{}, Scales: map[string]string{}}
	var out, device string
	cmd := &cobra.Command{
		Use: "import FILE|--device NAME --out DIR", Short: "Draft a pack from a register list, a SunSpec model or an OPC UA model",
		Long: "Import reads a register list (CSV or XLSX), Kepware's tag CSV, a SunSpec model (JSON) or a NodeSet2 file (XML).\n" +
			"With --device it browses a configured OPC UA device, with the gateway's security and trust list.\n" +
			"Every point of the draft is read only. Run it with --out alone first: it names the flags that the file needs.",
		Example: "  reeflexd pack import registers.xlsx --out drafts/meter --addressing wire --table holding \\\n" +
			"      --word-order high-first --scale divides\n  reeflexd pack import model_123.json --out drafts/inverter\n" +
			"  reeflexd pack import --device line3 --out drafts/line3",
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) > 0 && strings.HasPrefix(args[0], "opc.tcp://"):
				return errors.New(`declare the server as a device, with mode = "observe" and no pack, and name it with --device: that gives its security, login and trust`)
			case len(args) > 1 || (len(args) == 1) == (device != ""):
				return errors.New("name one file, or one device with --device")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			result, err := c.importPack(cmd.Context(), strings.Join(args, ""), device, out, o)
			if err != nil {
				return err
			}
			if err := show(c, result, c.printImported); err != nil || result.Points > 0 {
				return err
			}
			return errors.New("nothing could be made a point, so no draft was written")
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "the new `folder` for the draft, which also names the pack")
	cobra.CheckErr(cmd.MarkFlagRequired("out"))
	addImportFlags(cmd, &o)
	cmd.Flags().StringVar(&device, "device", "", "browse the OPC UA device of this `name`")
	cmd.Flags().StringVar(&o.Root, "root", "", "browse only under this `node`, as in nsu=urn:plant;s=Line")
	return cmd
}

func addWordOrder(cmd *cobra.Command, order *string) {
	cmd.Flags().Var(oneOf(order, "high-first", "low-first"), "word-order", "which half of a 32-bit value is in its first register")
}

// choiceOrWord is a flag that takes one of its choices, and also the meanings of a file's own words.
type choiceOrWord struct {
	*choice
	words *pairs
}

func (f choiceOrWord) Set(text string) error {
	if strings.Contains(text, "=") {
		return f.words.Set(text)
	}
	return f.choice.Set(text)
}

func addImportFlags(cmd *cobra.Command, o *importers.Options) {
	f := cmd.Flags()
	f.SortFlags = false
	f.Var(oneOf(&o.Addressing, "wire", "one-based", "modicon"), "addressing", "the first holding register is 0, 1 or 40001")
	addWordOrder(cmd, &o.WordOrder)
	f.Var(oneOf(&o.ByteOrder, "high-first", "low-first"), "byte-order", "for a device that departs from Modbus, which is high-first")
	f.Var(choiceOrWord{oneOf(&o.Scale, "multiplies", "divides", "exponent", "decimals"), &pairs{into: o.Scales, form: "WORD=NUMBER"}},
		"scale", "value = raw * scale, raw / scale, raw * 10^scale or raw / 10^scale; or what a word means, as in n/a=none")
	f.Var(choiceOrWord{oneOf(&o.Table, "holding", "input", "coil", "discrete", "by-access"),
		&pairs{into: o.Tables, form: "WORD=TABLE", values: []string{"holding", "input", "coil", "discrete"}}},
		"table", "where the file names no table; or what a word means, as in Analog=holding")
	f.Var(oneOf(&o.BoolTable, "coil", "discrete", "holding", "input", "by-access"), "bool-table", "the same for rows of type bool")
	f.Var(oneOf(&o.FirstBit, "0", "1"), "first-bit", "the number of the least significant bit")
	f.Var(oneOf(&o.AddressBase, "10", "16"), "address-base", "for addresses with no 0x")
	f.Var(oneOf(&o.Decimal, "point", "comma"), "decimal", "the decimal mark, where 1.000 could be either")
	f.Var(oneOf(&o.Encoding, importers.Encodings()...), "encoding", "of a text file that is not in UTF-8")
	f.StringVar(&o.Sheet, "sheet", "", "the workbook's sheet of this `name`")
	roles := importers.Roles()
	f.Var(&pairs{into: o.Columns, form: "ROLE=HEADING", keys: roles}, "column", "a column's role, by its heading or its number: "+strings.Join(roles, ", "))
	f.Var(&pairs{into: o.Types, form: "NAME=TYPE", values: importers.Types()}, "type", "what a type's name in the file means, as in INT=int16")
	f.Var(&pairs{into: o.Where, form: "HEADING=VALUE"}, "where", "only the rows with this value")
	f.StringToIntVar(&o.Repeat, "repeat", nil, "how often the device has a SunSpec group, as `GROUP=N`")
}

func (c *cli) importPack(ctx context.Context, file, device, out string, o importers.Options) (imported, error) {
	if err := draft.Vacant(out); err != nil {
		return imported{}, err
	}
	progress := startProgress("importing")
	defer progress.end()
	o.Progress = func(done, total int) error {
		progress.set(done, total)
		return ctx.Err()
	}
	result, err := c.readSource(ctx, file, device, o)
	if err == nil && result.Draft.Len() > 0 {
		_, err = result.Draft.Write(out)
	}
	if err != nil {
		return imported{}, err
	}
	return imported{out, result.Draft.Len(), result}, nil
}

func (c *cli) readSource(ctx context.Context, file, name string, o importers.Options) (*importers.Result, error) {
	if name == "" {
		return importers.File(file, o)
	}
	device, err := c.loadDevice(name)
	if err != nil {
		return nil, err
	}
	if err := device.ReadLogin(); err != nil {
		return nil, err
	}
	server, err := device.Connection.Browse(ctx, device.Config.Identity())
	if err != nil {
		return nil, err
	}
	defer server.Close()
	result, err := importers.Browse(ctx, server, o)
	if err != nil {
		return nil, fmt.Errorf("browsing %s: %w", name, err)
	}
	return result, nil
}

func (c *cli) printImported(result imported) {
	c.say("read " + result.Format)
	c.sayEach("note: ", result.Notes)
	for _, skip := range result.Skipped {
		c.say("skipped " + skip.String())
	}
	if result.Points > 0 {
		c.say(fmt.Sprintf("drafted %s: %d points, all read only; %d skipped", result.Dir, result.Points, len(result.Skipped)))
		c.say("next: reeflexd probe DEVICE --pack " + result.Dir + ", then give a verb and a safe range to what clients must write")
	}
}
