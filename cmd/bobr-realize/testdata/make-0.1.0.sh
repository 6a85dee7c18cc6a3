# The examples of docs/make.md in release 0.1.0, unchanged.
mkdir src
printf 'pear\napple\n' > src/fruit
bobr-realize exec --in src --out sorted -- sort -o sorted src/fruit    # "outcome":"built"
rm sorted
bobr-realize exec --in src --out sorted -- sort -o sorted src/fruit    # "outcome":"exact"
cat sorted
! bobr-realize exec --out copy -- cp src/fruit copy
cp "$BOBR_SOURCE/scripts/bobr.mk" .    # the checkout, or PREFIX/share/bobr
printf 'include bobr.mk\n\nbasket: src/fruit\n\t$(BOBR) sort -r -o $@ $<\n' > Makefile
make
rm basket
make
printf 'include bobr.mk\n\nFORCE:\n\nall.txt: src FORCE\n\t$(BOBR) sh -c "cat src/* > $@"\n' > Makefile
make all.txt
echo plum >> src/fruit
make all.txt
grep plum all.txt
