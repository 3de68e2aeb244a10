libcurves.so: curves.cpp
	$(CXX) $(CXXFLAGS) -fPIC -shared $< -lcrypt -o $@
