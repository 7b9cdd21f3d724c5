// Writes an uncompressed HDF5 file to try wharf-repack on: a drifting, noisy temperature field.

#include <cmath>
#include <cstdio>
#include <exception>
#include <random>
#include <vector>

#include <wharf/hdf5/shape.hpp>

namespace h5 = wharf::hdf5;

int main(int argc, char** argv) try {
  const h5::coords extent{64, 360, 720};
  std::vector<float> kelvin;
  std::minstd_rand random;
  std::uniform_real_distribution<double> noise(0, 0.2);
  for (unsigned day = 0; day < extent[0]; ++day)
    for (unsigned y = 0; y < extent[1]; ++y)
      for (unsigned x = 0; x < extent[2]; ++x)
        kelvin.push_back(static_cast<float>(
            std::round(16 * (250 + 50 * std::sin(y / 115.0) + 5 * std::sin((x + 3 * day) / 40.0) +
                             noise(random))) /
            16));

  const h5::library_lock lock;
  h5::handle file(
      H5Fcreate(argc > 1 ? argv[1] : "sample.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT),
      "create the file");
  h5::handle data(H5Dcreate2(file, "temperature", H5T_IEEE_F32LE, h5::make_space(extent),
                             H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                  "create the dataset");
  h5::check(H5Dwrite(data, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, kelvin.data()),
            "write the dataset");
  data.close("write the dataset");
  file.close("write the file");
} catch (const std::exception& cause) {
  std::fprintf(stderr, "%s\n", cause.what());
  return 1;
}
